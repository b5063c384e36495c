"""The product that skips zeros."""

import numpy as np
import pytest

from maumau_agents.players.networks.sparse import padded, product


def factors(rows, inner, columns, density):
    rng = np.random.default_rng([rows, inner, columns])
    left = rng.standard_normal((rows, inner), np.float32) * (rng.random((rows, inner)) < density)
    return left, *(rng.standard_normal(shape, np.float32) for shape in ((inner, columns), columns))


@pytest.mark.parametrize("density", [0, 0.2, 1])
@pytest.mark.parametrize(
    "sizes", [(0, 5, 3), (1, 1, 1), (65, 161, 65), (130, 327, 128), (3, 8, 38)]
)
def test_it_equals_the_plain_product(sizes, density):
    left, right, bias = factors(*sizes, density)
    for laid_out in left, np.asfortranarray(left), left.repeat(2, axis=1)[:, ::2]:
        assert np.allclose(product(laid_out, padded(right), bias), left @ right + bias, atol=1e-4)
    rectified = product(left, padded(right), bias, relu=True)
    assert np.allclose(rectified, np.maximum(left @ right + bias, 0), atol=1e-4)


def test_a_row_has_the_same_result_in_any_company():
    left, right, bias = factors(100, 200, 70, 0.3)
    left[5, 7] = np.nan
    together = product(left, padded(right), bias, relu=True)
    alone = np.vstack([product(row[None], padded(right), bias, relu=True) for row in left])
    assert np.array_equal(together, alone, equal_nan=True)
    assert np.isnan(together[5]).all()


def test_factors_that_do_not_fit_never_reach_the_kernel():
    left, right, bias = factors(4, 10, 70, 1)
    for wrong in right, padded(right[1:]), padded(right).astype(np.float16):
        with pytest.raises(ValueError, match="no product"):
            product(left, wrong, bias)
