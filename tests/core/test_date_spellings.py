import pandas as pd
import pytest

from idtprob import InputError
from idtprob.core import times

DAYS = pd.Series(pd.date_range("2023-01-01", periods=60), name="day")


@pytest.mark.parametrize("form", ["%d%b%Y", "%d/%m/%y", "%B %d, %Y", "%a %d %b %Y", "%d-%b-%y"])
def test_dates_as_programs_print_them(form):
    text = DAYS.dt.strftime(form)
    assert times.holds_times(text)
    assert times.read(text)[0].tolist() == DAYS.tolist()


def test_a_year_that_may_come_first_is_not_taken_for_the_day():
    with pytest.raises(InputError, match="with the year first"):
        times.read(DAYS.dt.strftime("%y/%m/%d"))


@pytest.mark.parametrize("form", ["19{0}-{0}", "Market {0} aisle {0}", "decoder {0}x1", "{0}:4"])
def test_names_with_numbers_in_them_are_no_dates(form):
    assert not times.holds_times(pd.Series([form.format(n) for n in range(20, 50)]))
