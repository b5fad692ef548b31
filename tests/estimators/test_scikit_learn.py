"""scikit-learn's own checks of an estimator."""

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import hyperloom as hl

ESTIMATORS = [
    hl.HGNNClassifier(epochs=30, hidden=16, lr=0.05),
    hl.AutoClassifier(epochs=3, hidden=8),
    hl.SpreadingClassifier(),
    hl.HGNNRegressor(epochs=60, hidden=16, lr=0.05),
    hl.Embedder(dim=4, epochs=1),
    hl.Clusterer(n_clusters=3, n_init=2, n_seeds=1),
]


_WORDING = "It raises an InputError with the cause and the cure, but not in scikit-learn's words."
EXPECTED = {
    "check_n_features_in_after_fitting": _WORDING,
    "check_fit2d_1sample": _WORDING,
    "check_complex_data": _WORDING,
    "check_estimators_empty_data_messages": _WORDING,
    "check_dtype_object": "Bad cells raise an InputError, which is a ValueError and no TypeError.",
    "check_supervised_y_2d": "A table with one column is an ordinary y, and needs no warning.",
    "check_sample_weight_equivalence_on_dense_data": "A repeated row is one more neighbour.",
    "check_sample_weight_equivalence_on_sparse_data": "A repeated row is one more neighbour.",
    "check_transformer_general": "Fitted rows read each other, while a new row is answered alone.",
    "check_transformer_data_not_an_array": "It compares fitted and new rows too.",
}


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(ESTIMATORS, expected_failed_checks=lambda _: EXPECTED)
def test_scikit_learn_accepts_it(estimator, check):
    check(estimator)
