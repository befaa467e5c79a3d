from dashboards.dashboard import OUTPUT, render
from dashboards.figures import ALERTS, Figures

OUTPUT.write_text(render(Figures(ALERTS)))
