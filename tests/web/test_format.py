"""The page prints figures as the exports and the command line do."""

from gainwood.shares import percent

PRINT_ALL = """async cases => {
  const { percent } = await import(new URL("lib/format.js", document.querySelector("script[type=module]").src));
  return cases.map(([share, digits]) => percent(share, digits));
}"""


def test_the_page_prints_a_share_as_python_does(service, visit):
    tiny = [10.0**-power for power in range(1, 18)]
    shares = [count / 4000 for count in range(4001)] + tiny + [1 - each for each in tiny] + [-1e-17, 1 + 1e-15]
    cases = [(share, digits) for share in shares for digits in (0, 1, 2)]

    assert visit(service).evaluate(PRINT_ALL, cases) == [percent(*case) for case in cases]
