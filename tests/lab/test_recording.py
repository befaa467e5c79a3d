from lab.recording import exporter_identity


def test_the_exporter_s_identity_follows_only_the_code_behind_a_scrape(tmp_path):
    def after_writing(name):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
        return exporter_identity(tmp_path)

    first = after_writing("collectors/horizon.py")
    assert after_writing("diagnose/horizon.py") == first
    assert after_writing("queues/layout.py") != first
