"""Real faults and healthy look-alikes, watched through the real exporter, Prometheus and Alertmanager."""
