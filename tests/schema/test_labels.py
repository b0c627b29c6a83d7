import pytest

from wirelex.schema import labels
from wirelex.schema.kinds import Kind


@pytest.mark.parametrize("label", ["BENIGN", " Benign ", "normal.", "Normal", "DoS Hulk - Attempted"])
def test_normal_spellings(label):
    assert labels.is_normal(label)
    assert labels.family(label) == labels.NORMAL_FAMILY


@pytest.mark.parametrize("label", ["Background", "Unknown", "", "-", "flow=Background-UDP-Established"])
def test_labels_of_neither_class(label):
    assert labels.is_neither(label)
    assert not labels.is_normal(label)


@pytest.mark.parametrize(
    ("label", "family", "kind"),
    [
        ("SSH-Patator", "brute force", "brute-force"),
        ("Web Attack \ufffd Brute Force", "web", "web-attack"),
        ("Brute Force -XSS", "web", "web-attack"),
        ("Infiltration - Portscan", "scan", "scan"),
        ("Infilteration", "infiltration", "exploit"),
        ("DoS Slowhttptest", "slow DoS", "slow-dos"),
        ("DoS attacks-Hulk", "flood DoS", "flood"),
        ("DrDoS_NTP", "flood DoS", "flood"),
        ("Syn", "flood DoS", "flood"),
        ("Bot", "botnet", "beacon"),
        ("C&C-HeartBeat", "botnet", "beacon"),
        ("Heartbleed", "Heartbleed", "exploit"),
        ("guess_passwd.", "r2l", "brute-force"),
        ("mscan", "probe", "scan"),
        ("Abnormal", "Abnormal", "anomaly"),
    ],
)
def test_an_attack_has_a_family_and_a_kind(label, family, kind):
    assert (labels.family(label), labels.kind(label)) == (family, kind)
    assert not labels.is_normal(label)


@pytest.mark.parametrize("kind", Kind)
def test_a_kind_and_its_family_name_that_kind(kind):
    assert labels.kind(kind) == labels.kind(labels.family(kind)) == kind


def test_numbers_keep_their_sign():
    assert [labels.key(label) for label in ("1", "1.0", "-1", "1.5", "15")] == ["1", "1", "-1", "1.5", "15"]
