{# A verdict on each feature: one row per segment (`by`), period and feature, each against the segment's reference.
   `alpha` bounds the chance of any false alarm among a period's features, which share it equally. Of a feature's part,
   the test of KS gets half and that of PSI a fiftieth, as in monitor(). #}
{% macro monitor_features(
    source, reference=none, features=none, label=none, period=none, binning=none, by=none, every=none, bins=10,
    method='quantile', special=none, categorical=none, max_categories=50, zero_count=0.5, max_psi=none, max_ks_drop=0.2,
    alpha=none, min_bads=20, bad=none, good=none, weight=none, counts=false, where=none, reference_where=none,
    time_zone=none, types=none
) %}
{% set usual = sqlmetrics.thresholds() %}
{% set given = dict(
    source=source, reference=reference, features=features, label=label, period=period, binning=binning, by=by,
    every=every, bins=bins, method=method, special=special, categorical=categorical, max_categories=max_categories,
    zero_count=zero_count, max_psi=usual.psi.major if max_psi is none else max_psi, max_ks_drop=max_ks_drop,
    alpha=usual.alpha if alpha is none else alpha, min_bads=min_bads, bad=bad, good=good, weight=weight, counts=counts,
    where=where, reference_where=reference_where, time_zone=time_zone, types=types
) %}
{% set sample = sqlmetrics.drift_sample(given, by) %}
{% set features = sqlmetrics.as_list(features) if features is not none else sqlmetrics.monitored_features(
    source, label=label, by=by, weight=weight, period=period, binning=binning
) %}
{% set periods = [] if period is none else ['period'] %}
{% set points = sqlmetrics.has_points(binning, bins) %}
{% set level %}{{ sqlmetrics.number(given.alpha) }} / {{ features | length }}{% endset %}
{% set major = sqlmetrics.number(given.max_psi) %}
{% call sqlmetrics.query('monitor_features', given) %}
{{ sqlmetrics.check_choice('method', method, ['quantile', 'width']) if binning is none }}
{{ sqlmetrics.check_range('max_psi', given.max_psi, 0, 1000) }}
{{ sqlmetrics.check_range('max_ks_drop', max_ks_drop, 0, 1) }}
{{ sqlmetrics.check_range('alpha', given.alpha, 0, 1) }}
{{ sqlmetrics.check_count('min_bads', min_bads, 0, 1000000000) }}
{% for name, default in [('max_ks_drop', 0.2), ('min_bads', 20)] if not label and given[name] != default %}
    {{ sqlmetrics.idle(name, 'without label', 'Name the column that holds the outcome') }}
{% endfor %}
{{ sqlmetrics.drift_counts(
    'sm_counts', dict(given, features=features), sample, within=by, squares=true, points=points
) }}
{% call sqlmetrics.apart('sm_figures') %}
{{ sqlmetrics.feature_figures('sm_figures', 'sm_counts', sample, zero_count=zero_count, points=points) }}
{% endcall %}
{% call sqlmetrics.apart('sm_distances') %}
{{ sqlmetrics.feature_falls('sm_distances', 'sm_figures', sample, min_bads) }}
{% endcall %}
-- The p-values of the falls. A feature that was useless in the reference has nothing to lose
sm_tested AS {{ sqlmetrics.engine().fenced }}(
    SELECT {{ sqlmetrics.leading(sample.groups) }}sm_feature, feature, bins, n, reference_n, is_unjudged,
        missing_rate, reference_missing_rate, psi, iv, reference_iv, ks, reference_ks, kept_ks, points_shift,
        fall, seen_fall,
        {% if label %}
        bads,
        (bads + goods) / nullif(n, 0) AS outcome_share,
        {% else %}
        {{ sqlmetrics.double('NULL') }} AS bads,
        {{ sqlmetrics.double('NULL') }} AS outcome_share,
        {% endif %}
        1 / (1 / nullif(n_size, 0) + 1 / nullif(reference_n_size, 0)) AS information,
        CASE WHEN NOT is_unjudged AND reference_iv >= {{ usual.iv.weak }}
            THEN {{ sqlmetrics.number(max_ks_drop) }} * expected_ks
        END AS large_fall,
        {{ sqlmetrics.normal_tail('z') }} AS ks_p_value,
        {{ sqlmetrics.normal_tail('seen_z') }} AS seen_p_value,
        bins * {{ sqlmetrics.normal_tail('order_z') }} >= {{ sqlmetrics.number(given.alpha) }} AS in_order
    FROM sm_distances
),
{{ sqlmetrics.chi_square_tail(
    'sm_psi', 'sm_tested', keys=sample.groups + ['sm_feature'], column='psi_p_value',
    statistic='psi * information', freedom='greatest(bins - 1, 1)'
) }}
-- An alarm needs a change that is both large and significant
sm_alarms AS (
    SELECT *,
        coalesce(psi >= {{ major }} AND psi_p_value < {{ level }} / 50, FALSE) AS shifted,
        coalesce(fall >= large_fall AND ks_p_value < {{ level }} / 2, FALSE) AS degraded
    FROM sm_psi
    WHERE i = 0
),
{% call sqlmetrics.result(
    sample, 'With the verdict',
    columns=periods + [
        'feature', 'n', 'missing_rate', 'psi', 'iv', 'ks', 'in_order', 'verdict', 'alarm', 'points_shift', 'bads',
        'outcome_share', 'reference_missing_rate', 'reference_iv', 'reference_ks', 'kept_ks', 'psi_p_value',
        'ks_p_value',
    ],
    order=sqlmetrics.period_order(given, sample) + ['sm_feature'], counts=['n', 'bads'],
    flags=['in_order', 'alarm']
) %}
    SELECT *,
        shifted OR degraded AS alarm,
        CASE
            WHEN shifted AND degraded THEN 'shifted and degraded'
            WHEN degraded THEN 'degraded'
            WHEN shifted THEN 'population shift'
            WHEN reference_n = 0 THEN 'no reference'
            WHEN n = 0 OR psi >= {{ major }} THEN 'too few rows'
            WHEN bins = 1 THEN 'one bin'
            WHEN is_unjudged AND outcome_share = 0 THEN 'no outcomes'
            WHEN is_unjudged THEN 'too few outcomes'
            WHEN seen_fall >= large_fall AND seen_p_value < {{ level }} / 2 THEN 'not comparable'
            ELSE 'stable'
        END AS verdict
    FROM sm_alarms
{% endcall %}
{% endcall %}
{% endmacro %}
