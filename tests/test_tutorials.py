"""docs/run_tutorials.py notices a page that is wrong. `make test-wheel` runs the real ones."""

import pytest
import run_tutorials

PAGE = """
```python
# doubling.py
def double(x):
    return 2 * x
```

```python
from doubling import double
print("Skipped.")
print(f"Twice 2 is {double(2)}.")
```

```text
Twice 2 is 5.
```

<!-- check: double(3) == 6 -->

```sh
printf drawn > plot.png
```

![A plot](shown.png "plot.png")
"""


def test_writing_brings_numbers_and_pictures_up_to_date(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(PAGE)
    run_tutorials.run(page, write=True)
    assert page.read_text() == PAGE.replace("Twice 2 is 5.", "Twice 2 is 4.")
    assert (tmp_path / "shown.png").read_text() == "drawn"


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("Twice 2 is 5.", "Thrice 2 is 5.", "was not printed"),
        ("== 6", "== 7", "no longer holds"),
        ("printf drawn", "false; printf drawn", "status 1"),
    ],
)
def test_a_wrong_page_fails(right, wrong, message, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(PAGE.replace(right, wrong))
    with pytest.raises(SystemExit, match=message):
        run_tutorials.run(page)
