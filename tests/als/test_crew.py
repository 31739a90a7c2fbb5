import pytest

from relisten.als.crew import Crew


@pytest.mark.parametrize("threads", [1, 4])
def test_results_keep_their_order_and_errors_reach_the_caller(threads):
    with Crew(threads) as crew:
        assert crew.run(str, range(500)) == [str(number) for number in range(500)]
        with pytest.raises(ZeroDivisionError):
            crew.run(lambda number: 1 / (number - 300), range(500))
