from lab.drills import scorecard
from lab.drills.catalog import DRILLS
from lab.recording import RECORDINGS


def test_the_page_is_what_the_saved_results_say():
    assert scorecard.PATH.read_text() == scorecard.render()


def test_each_drill_has_a_result_and_a_recording_and_nothing_else_is_kept():
    expected = {f"{name}{suffix}" for name in DRILLS for suffix in (".json", ".json.gz")}
    assert {path.name for path in RECORDINGS.iterdir()} == expected
