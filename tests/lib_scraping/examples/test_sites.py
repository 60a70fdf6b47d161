import pytest

from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.examples.sites import read_site
from tests.lib_scraping.examples.website import Website


def page(*links):
    return "<pre>f(1)</pre>" + "".join(f'<a href="{link}">more</a>' for link in links)


def places(url, limit=50, notes=None):
    return [script.place for script in read_site(url, limit, (notes or []).append)]


@pytest.mark.slow
def test_a_walk_keeps_to_its_origin_and_to_robots_txt():
    with Website({"/": page()}) as other:
        links = [
            "a#top",
            "a",
            "private/b",
            "old/x.py",
            other.url,
            "away",
            "gone",
            "http://[",
            "n.md",
        ]
        pages = {
            "/robots.txt": "User-agent: *\nDisallow: /private/\nDisallow: /*.py$\n",
            "/": page(*links, "logo.png", "mailto:x"),
            "/a": page("/", "loop"),
            "/n.md": "```python\ng(2)\n```",
            "/away": (302, other.url),
            "/loop": (302, "/loop"),
        }
        with Website(pages) as site:
            assert places(site.url + "/") == ["/", "/a", "/n.md"]
    assert other.requests == []
    assert set(site.requests) == {*pages, "/gone"}
    assert site.requests.count("/a") == 1


def test_the_cap_is_spent_under_the_first_page_first():
    pages = {"/docs/": page("/blog", "a", "b"), "/docs/a": page(), "/blog": page()}
    notes = [""]
    with Website(pages) as site:
        assert places(f"{site.url}/docs/", 2, notes) == ["/docs/", "/docs/a"]
    assert site.requests == ["/robots.txt", "/docs/", "/docs/a"]
    assert "Stopped at 2 pages" in notes[-1]


def test_without_a_browser_the_plain_pages_are_still_read(monkeypatch, tmp_path):
    monkeypatch.setenv("EVERYCALL_CHROMIUM", str(tmp_path / "absent"))
    notes = [""]
    with Website({"/": page("a") + "<script></script>", "/a": "<script></script>"}) as site:
        assert places(site.url + "/", notes=notes) == ["/"]
    assert ["EVERYCALL_CHROMIUM" in note for note in notes] == [False, True]


@pytest.mark.parametrize(
    ("pages", "words"),
    [
        ({}, "HTTP 404"),
        ({"/robots.txt": (503,)}, "robots.txt is out of reach"),
        ({"/robots.txt": "User-agent: everycall\nDisallow: /"}, "robots.txt forbids"),
    ],
)
def test_a_first_page_that_cannot_be_read_is_bad_input(pages, words):
    with Website(pages) as site, pytest.raises(InputError, match=words):
        places(site.url)
