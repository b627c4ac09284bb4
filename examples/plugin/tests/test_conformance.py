from fundusbench.testing import check_plugin


def test_the_plugin_conforms():
    assert sorted(check_plugin("example")) == ["area_error", "extra/dust", "top_hat"]
