import base64
import hashlib
import re
from dataclasses import replace
from html.parser import HTMLParser

from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.outputs.examples import GUESSING, HOSTILE, PLACELESS, carrying, detection_of
from wirelex import to_html
from wirelex.schema.ledger import InputRecord, Ledger


class Page(HTMLParser):
    def __init__(self, detection):
        super().__init__()
        self.html, self.tags, self.text = to_html(detection), [], ""
        self.feed(self.html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_it_holds_the_evidence_and_what_reproduces_it():
    page = Page(detection_of(GUESSING, PLACELESS))
    for part in (
        GUESSING.summary,
        "under 3",
        "first time",
        "ip.addr == 203.0.113.5",
        "T1110.001 Brute Force",
        "1:abc=",
    ):
        assert part in page.text
    assert "ab" * 32 in page.text
    assert "10.0.0.0/8" in page.text
    assert re.findall("<mark>(.*?)</mark>", page.html) == ["2 s apart"]
    assert "None" not in page.text


def test_it_loads_nothing_and_its_policy_admits_only_its_own_style():
    page = Page(detection_of(GUESSING))
    anchors = {f"#{attributes.get('id')}" for _, attributes in page.tags}
    assert {attributes["href"] for _, attributes in page.tags if "href" in attributes} <= anchors | {"data:,"}
    assert not any(tag == "script" or {"src", "style"} & set(attributes) for tag, attributes in page.tags)
    style = re.search("<style>(.*)</style>", page.html, re.DOTALL)[1]
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    assert f"default-src 'none'; style-src 'sha256-{digest}';" in page.html


@settings(max_examples=10)
@given(st.text(min_size=1))
@example(HOSTILE)
def test_text_never_changes_the_structure(text):
    page = Page(carrying(text))
    assert page.tags == Page(carrying("plain")).tags
    assert page.html.replace("\n", "").isprintable()


def test_an_empty_report_says_what_it_covers():
    assert "nothing to report in 1,300 flows" in Page(detection_of()).text
    failed = Page(replace(detection_of(), ledger=Ledger([InputRecord("a.pcap", error="is empty.")])))
    assert "a.pcap: is empty." in failed.text
    assert "No incidents" not in failed.text


def test_its_size_is_bounded():
    html = to_html(detection_of(*(replace(GUESSING, id=f"{number:x}") for number in range(20_000))))
    assert len(html) < 2_000_000
    assert "The last 18,000 are not listed." in html
