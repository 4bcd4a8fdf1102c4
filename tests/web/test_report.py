"""The report, from the page and in a browser."""

from playwright.sync_api import expect

from tests.support.shared import EXAMPLES


def test_a_report_downloads_from_the_page_and_needs_nothing_else(service, visit, browser, tmp_path):
    tree = service.train(dataset=service.store(EXAMPLES / "loan.csv")["id"], target="类别", algorithm="id3")["id"]
    page = visit(service, f"/#/trees/{tree}/export")
    page.get_by_role("button", name="Report").click()
    page.get_by_label("Subgroups by").select_option("年龄")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    download.value.save_as(file := tmp_path / download.value.suggested_filename)

    with browser.new_context(offline=True, viewport={"width": 680, "height": 1000}) as context:  # A4, less margins.
        report, requests = context.new_page(), []
        report.on("request", lambda request: requests.append(request.url))
        report.emulate_media(media="print")
        report.goto(file.as_uri())

        expect(report.locator(".banner.alert")).to_contain_text("from the training table")
        expect(report.locator("#groups tbody th")).to_have_text(["中年", "老年", "青年", "All rows"])
        assert report.get_by_role("img", name="ROC curve").bounding_box()["height"] > 200
        assert report.evaluate("document.documentElement.scrollWidth") == 680
        assert requests == [file.as_uri()]
