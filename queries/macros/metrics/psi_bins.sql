{# The bins behind psi(): one row per group, period, feature and row of the binning. #}
{% macro psi_bins(
    source, reference=none, features=none, by=none, within=none, bins=10, method='quantile', special=none,
    categorical=none, max_categories=50, binning=none, zero_count=0.5, weight=none, counts=false, where=none,
    reference_where=none, period=none, every=none, time_zone=none, types=none
) %}
{% set given = dict(
    source=source, reference=reference, features=features, by=by, within=within, bins=bins, method=method,
    special=special, categorical=categorical, max_categories=max_categories, binning=binning, zero_count=zero_count,
    weight=weight, counts=counts, where=where, reference_where=reference_where, period=period, every=every,
    time_zone=time_zone, types=types
) %}
{% set sample = sqlmetrics.drift_sample(given, sqlmetrics.as_list(within) + sqlmetrics.as_list(by)) %}
{% set segments = sqlmetrics.numbered('sm_g', sqlmetrics.as_list(within)) %}
{% set periods = [] if period is none else ['period'] %}
{% call sqlmetrics.query('psi_bins', given) %}
{{ sqlmetrics.drift_steps(given, sample) }}
{% call sqlmetrics.result(
    sample, 'The bins with their labels, an added one only where it has rows',
    columns=periods + [
        'feature', 'bin', 'kind', 'lower', 'upper', 'value', 'bin_label', 'reference_n', 'n', 'reference_share',
        'share', 'psi_part', 'smoothed',
    ],
    order=sqlmetrics.period_order(given, sample) + ['sm_feature', 'bin', 'slot'],
    counts=['reference_n', 'n'], flags=['smoothed'], more=sqlmetrics.format_columns(sample)
) %}
    SELECT {{ sqlmetrics.leading(sample.groups) }}{{ sqlmetrics.bin_columns(segments) }},
        reference_n, n,
        second_share AS reference_share,
        first_share AS share,
        part AS psi_part,
        smoothed
    FROM sm_parts
    WHERE NOT added OR n + reference_n > 0
{% endcall %}
{% endcall %}
{% endmacro %}
