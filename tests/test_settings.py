from ipaddress import ip_network

import pytest

from wirelex import settings
from wirelex.errors import UsageError, WirelexError

SWITCHES = ("beacon", "port-scan")


def site_of(tmp_path, text, home=(), disable=()):
    (tmp_path / "site.toml").write_text(text, encoding="utf-8")
    return settings.site(tmp_path / "site.toml", home, disable, SWITCHES)


def test_an_option_beats_the_file(tmp_path):
    text = '\ufeffhome = ["192.0.2.0/24"]\r\n[detectors]\r\nbeacon = false\r\nport-scan = true\r\n'
    assert site_of(tmp_path, text) == settings.Site((ip_network("192.0.2.0/24"),), (), frozenset({"beacon"}))
    chosen = site_of(tmp_path, text, home=["198.51.100.7/24"], disable=["Port-Scan"])
    assert (chosen.home, chosen.disabled) == ((ip_network("198.51.100.0/24"),), {"beacon", "port-scan"})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("hom = []", "Try: home"),
        ("home = [", "not TOML"),
        ('home = "office"', "'office' does not appear"),
        ("home = [10]", "'10' does not appear"),
        ("[detectors]\nbeacons = false", "Try: beacon"),
        ('[detectors]\nbeacon = "off"', "beacon = false"),
        ('[[allow]]\nsource = "10.0.0.1"', "needs a `reason"),
        ('[[allow]]\nreason = "x"', "would allow everything"),
        ('[[allow]]\nreason = "x"\nsource = []', "would allow everything"),
        ('[[allow]]\nreason = "x"\nsrc = "10.0.0.1"', "'src' is not known"),
        ('[[allow]]\nreason = "x"\nkind = "scans"', "Try: scan"),
        ('[[allow]]\nreason = "x"\nport = 70000', "0 to 65535"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, text, cause):
    with pytest.raises(UsageError, match=cause):
        site_of(tmp_path, text)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(WirelexError, match="No such file"):
        settings.site(tmp_path / "absent.toml", (), (), SWITCHES)


@pytest.mark.parametrize("time", ["1970-01-01 01:00", "1970-01-01T02:00+01:00", "1970-01-01 01:00:00 UTC"])
def test_times_are_utc_unless_they_say_otherwise(time):
    assert settings.selection(time, None, None).since == 3600 * 10**6


@pytest.mark.parametrize(("since", "until"), [("01/02/2024", None), ("2024-02-02", "2024-02-01")])
def test_an_ambiguous_or_empty_span_is_refused(since, until):
    with pytest.raises(UsageError, match="--since"):
        settings.selection(since, until, ())
