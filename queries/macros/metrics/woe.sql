{# Weight of evidence: one row per group, feature and row of the binning. The result is also a binning. #}
{% macro woe(
    source, features=none, label=none, by=none, bins=10, method='quantile', special=none, categorical=none,
    max_categories=50, min_share=0.05, binning=none, zero_count=0.5, bad=none, good=none, weight=none, counts=false,
    where=none, types=none, shape='auto'
) %}
{% set given = dict(
    source=source, features=features, label=label, by=by, bins=bins, method=method, special=special,
    categorical=categorical, max_categories=max_categories, min_share=min_share, binning=binning, zero_count=zero_count,
    bad=bad, good=good, weight=weight, counts=counts, where=where, types=types, shape=shape
) %}
{% set sample = sqlmetrics.sample(given) %}
{% call sqlmetrics.query('woe', given) %}
{{ sqlmetrics.evidence_steps(given, sample) }}
{% call sqlmetrics.result(
    sample, 'The bins with their labels, an added one only where it has rows',
    columns=[
        'feature', 'bin', 'kind', 'lower', 'upper', 'value', 'bin_label', 'n', 'bads', 'goods', 'bad_rate',
        'good_share', 'bad_share', 'woe', 'iv_part', 'smoothed',
    ],
    order=['sm_feature', 'bin', 'slot'], counts=['n', 'bads', 'goods'], flags=['smoothed'],
    more=sqlmetrics.format_columns(sample)
) %}
    SELECT {{ sqlmetrics.leading(sample.groups) }}{{ sqlmetrics.bin_columns() }},
        bads + goods AS n,
        bads, goods,
        {{ sqlmetrics.ratio('bads', 'bads + goods') }} AS bad_rate,
        first_share AS good_share,
        second_share AS bad_share,
        log_ratio AS woe,
        part AS iv_part,
        smoothed
    FROM sm_parts
    WHERE NOT added OR bads + goods > 0
{% endcall %}
{% endcall %}
{% endmacro %}
