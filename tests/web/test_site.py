"""How the page is served."""

from tests.support.service import problem


def test_the_page_may_load_only_its_own_files_and_cannot_turn_text_into_markup(service):
    policy = service.client.get("/?from=a-link").headers["content-security-policy"].split("; ")

    assert {"default-src 'none'", "script-src 'self'", "require-trusted-types-for 'script'"} <= set(policy)


def test_a_browser_checks_its_copy_of_a_module_before_using_it(service):
    first = service.client.get("/static/page/main.js")

    again = service.client.get("/static/page/main.js", headers={"If-None-Match": first.headers["etag"]})

    assert (first.headers["cache-control"], again.status_code) == ("no-cache", 304)


def test_a_file_that_is_not_there_is_a_problem_reply(service):
    problem(404, "not_found", service.client.get("/static/page/absent.js"))
