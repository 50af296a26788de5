{# A verdict on a score: one row per segment (`by`), score and period, each against the segment's reference.
   `alpha` bounds the chance of any false alarm. The test of KS gets half of it and that of the level of risk a fifth.
   That of PSI gets a fiftieth, because chi-square is too ready to reject when bins hold few rows. #}
{% macro monitor(
    source, reference=none, score=none, label=none, period=none, by=none, every=none, window=1, cutoff=none, bins=10,
    max_ks_drop=0.2, max_psi=none, alpha=none, min_bads=20, leakage_ks=none, higher_is='bad', bad=none, good=none,
    weight=none, counts=false, where=none, reference_where=none, special=none, grades=none, binning=none,
    time_zone=none, max_odds_change=0.25, min_outcomes=0.9
) %}
{% set usual = sqlmetrics.thresholds() %}
{% set given = dict(
    source=source, reference=reference, score=score, label=label, period=period, by=by, every=every, window=window,
    cutoff=cutoff, bins=bins, max_ks_drop=max_ks_drop, max_psi=usual.psi.major if max_psi is none else max_psi,
    alpha=usual.alpha if alpha is none else alpha, min_bads=min_bads,
    leakage_ks=usual.ks.leakage if leakage_ks is none else leakage_ks, higher_is=higher_is, bad=bad, good=good,
    weight=weight, counts=counts, where=where, reference_where=reference_where, special=special, grades=grades,
    binning=binning, time_zone=time_zone, max_odds_change=max_odds_change, min_outcomes=min_outcomes
) %}
{% if score is none or label is none or period is none %}
    {{ sqlmetrics.refuse('monitor needs score, label and period.') }}
{% endif %}
{% set sample = sqlmetrics.sample(given) %}
{% set scores = sqlmetrics.score_columns(score) %}
{{ sqlmetrics.check_scores(sample, 'score', scores) }}
{{ sqlmetrics.check_cutoffs(cutoff, score) }}
{% set segments = sample.groups + sqlmetrics.score_keys(score) %}
{% set sides = sqlmetrics.changed(sample, groups=segments + ['sm_side', 'period'], higher_is='bad') %}
{% set before = sqlmetrics.sample(given, 'reference') %}
{% set approval_rates = [] %}
{% for column in scores %}
    {% set has_cutoff = sqlmetrics.own_cutoff(cutoff, column, loop.index) is not none %}
    {% do approval_rates.append('approved / nullif(scored, 0)' if has_cutoff else sqlmetrics.double('NULL')) %}
{% endfor %}
{% set bands = sqlmetrics.monitored_bands(given, sample, before) %}
{% set level = sqlmetrics.number(given.alpha) %}
{% set margin = sqlmetrics.tie_margin() %}
{% set odds %}(1 + {{ sqlmetrics.number(max_odds_change) }}){% endset %}
{% set fewest %}{{ min_bads }} - {{ sqlmetrics.size_margin() }}{% endset %}
{% call sqlmetrics.query('monitor', given) %}
{{ sqlmetrics.check_count('window', window, 1, 1000) }}
{{ sqlmetrics.check_count('min_bads', min_bads, 0, 1000000000) }}
{% for name in ['max_psi', 'max_odds_change'] %}
    {{ sqlmetrics.check_range(name, given[name], 0, 1000) }}
{% endfor %}
{% for name in ['max_ks_drop', 'alpha', 'leakage_ks', 'min_outcomes'] %}
    {{ sqlmetrics.check_range(name, given[name], 0, 1) }}
{% endfor %}
{{ sqlmetrics.monitored_rows('sm_applications', given, sample, reference=before, bands=bands) }}
{% call sqlmetrics.apart('sm_figures') %}
{{ sqlmetrics.band_sums('sm_bands', 'sm_applications', sides, bands) }}
{{ sqlmetrics.monitored_figures('sm_figures', 'sm_bands', sides, segments) }}
{% endcall %}
-- KS and AUC over the scores for which both the period and its reference have outcomes, and the counts behind them
sm_beside AS (
    SELECT *,
        {% for figure in ['ks', 'auc'] %}
        CASE WHEN narrowed THEN common_{{ figure }} ELSE {{ figure }} END AS compared_{{ figure }},
        CASE WHEN narrowed THEN common_reference_{{ figure }}
            ELSE max(CASE WHEN sm_side = 2 THEN {{ figure }} END) {{ sqlmetrics.over(segments) }}
        END AS reference_{{ figure }},
        {% endfor %}
        {% for side, common in [('compared_', 'common_'), ('reference_', 'common_reference_')] %}
        {{ sqlmetrics.sparsity(sample, common) }} AS {{ side }}sparsity,
        {{ common }}bads / nullif({{ common }}bads + {{ common }}goods, 0) AS {{ side }}rate,
        {% endfor %}
        common_bads + common_goods AS known,
        sqrt(greatest(due * (common_scored - due), 0) / information) AS due_error,
        safest_due / nullif(due, 0) AS safest_share
    FROM sm_figures
),
{# Young loans lack outcomes at every score. Declines on another score spare the safest bands, and never mature. #}
{% set enough %}({{ sqlmetrics.number(min_outcomes) }} - {{ margin }}){% endset %}
{% set lacking -%}
    known > 0 AND known < {{ enough }} * due AND due - known > {{ sqlmetrics.margin_95('due_error') }}
{%- endset %}
-- How far KS fell, and whether outcomes are pending: clearly fewer than the reference has, even at the safest scores
sm_changes AS (
    SELECT *,
        {{ sqlmetrics.ks_fall('reference_', 'compared_') }} AS ks_fall,
        2 * compared_auc - 1 AS compared_gini,
        2 * reference_auc - 1 AS reference_gini,
        {{ sqlmetrics.auc_columns() }},
        coalesce({{ lacking }}, FALSE) AS lacking,
        CASE
            WHEN {{ lacking }}
                AND NOT (safest_due > 0 AND safest_known >= {{ enough }} * safest_due
                    AND safest_known - safest_share * known
                        > {{ sqlmetrics.margin_95('due_error * sqrt(abs(safest_share * (1 - safest_share)))') }})
                THEN due / known
            ELSE 1
        END AS shortfall
    FROM sm_beside
    WHERE sm_side = 1
),
-- The fall in KS (y) and the gap in bads (z), in standard errors. Where outcomes lack, only a rise counts
sm_distances AS {{ sqlmetrics.engine().fenced }}(
    SELECT *,
        {{ sqlmetrics.ks_fall_z('reference_', 'compared_') }} AS y,
        greatest(common_bads - expected * shortfall, CASE WHEN lacking THEN 0 ELSE expected - common_bads END)
            / CASE WHEN gap_variance IS NOT NULL THEN greatest(sqrt(gap_variance * shortfall), 1e-30) END AS z,
        common_bads * (known - expected) AS odds_up,
        expected * (known * shortfall - common_bads) AS odds_down
    FROM sm_changes
),
-- The p-values of the fall in KS (one-sided) and of the gap in bads (two-sided), and which changes are large
sm_tested AS {{ sqlmetrics.engine().fenced }}(
    SELECT {{ sqlmetrics.leading(segments) }}period, applications, n, bads, auc, auc_low, auc_high, information,
        ks, compared_ks, reference_ks, gini, compared_gini, reference_gini,
        bads / nullif(n, 0) AS bad_rate,
        divergence AS psi,
        bands,
        greatest(bands - 1, 1) AS freedom,
        coalesce(note, CASE WHEN bands = 1 AND divergence IS NOT NULL THEN 'one bin' END) AS remark,
        CASE WHEN reference_ks > {{ margin }} THEN compared_ks / reference_ks - 1 END AS ks_change,
        CASE WHEN abs(reference_gini) > {{ margin }}
            THEN (compared_gini - reference_gini) / abs(reference_gini)
        END AS gini_change,
        {{ sqlmetrics.for_its_score(approval_rates) }} AS approval_rate,
        n / nullif(scored, 0) AS outcome_share,
        common_scored / nullif(scored, 0) AS compared_share,
        shortfall > 1 OR (n = 0 AND scored > 0) AS pending,
        CASE WHEN reference_rate IS NOT NULL THEN expected + (bads - common_bads) END AS expected_bads,
        {{ sqlmetrics.normal_tail('y') }} AS ks_p_value,
        2 * {{ sqlmetrics.normal_tail('z') }} AS risk_p_value,
        ks_fall >= {{ sqlmetrics.number(max_ks_drop) }} * reference_ks - {{ margin }} AS fell,
        (odds_up >= {{ odds }} * odds_down OR odds_down >= {{ odds }} * odds_up)
            AND least(common_trials, common_reference_trials) * greatest(compared_rate, reference_rate)
                >= {{ fewest }} AS moved,
        CASE
            WHEN reference_applications = 0 THEN 'no reference'
            WHEN n = 0 THEN 'no outcomes'
            WHEN ks_fall IS NULL
                OR least(common_trials * compared_rate, common_reference_trials * reference_rate) < {{ fewest }}
                THEN 'too few bads'
        END AS unjudged
    FROM sm_distances
),
{{ sqlmetrics.chi_square_tail(
    'sm_psi', 'sm_tested',
    keys=segments + ['period'], column='psi_p_value', statistic='psi * information', freedom='freedom'
) }}
-- An alarm needs a change that is both large and significant
sm_alarms AS (
    SELECT *,
        coalesce(unjudged IS NULL AND fell AND ks_p_value < {{ level }} / 2, FALSE) AS degraded,
        coalesce(psi >= {{ sqlmetrics.number(given.max_psi) }} AND psi_p_value < {{ level }} / 50, FALSE) AS shifted,
        coalesce(moved AND risk_p_value < {{ level }} / 5, FALSE) AS risk_shifted
    FROM sm_psi
    WHERE i = 0
),
{% call sqlmetrics.result(
    sample, 'With the verdict',
    columns=sqlmetrics.score_heading(score) + [
        'period', 'applications', 'n', 'bads', 'bad_rate', 'auc', 'auc_low', 'auc_high', 'ks', 'reference_ks',
        'ks_change', 'ks_p_value', 'psi', 'psi_p_value', 'shift', 'approval_rate', 'verdict', 'alarm', 'note',
        'expected_bads', 'risk_p_value', 'gini', 'reference_gini', 'gini_change', 'outcome_share', 'pending',
        'compared_ks', 'compared_gini', 'compared_share',
    ],
    order=sqlmetrics.score_keys(score) + sqlmetrics.period_order(given, sample), counts=['applications', 'n', 'bads'],
    flags=['alarm', 'pending'], shown={'score': sqlmetrics.score_name(score)}
) %}
    SELECT *,
        degraded OR shifted OR risk_shifted AS alarm,
        CASE WHEN bands > 1 THEN {{ sqlmetrics.psi_shift('psi') | trim }} END AS shift,
        coalesce(unjudged, CASE
            WHEN degraded AND shifted THEN 'model failure'
            WHEN degraded THEN 'degraded'
            WHEN shifted THEN 'population shift'
            WHEN risk_shifted THEN 'risk shift'
            WHEN pending THEN 'outcomes pending'
            ELSE 'stable'
        END) AS verdict,
        CASE
            WHEN unjudged IS NOT NULL AND shifted THEN 'population shift'
            WHEN unjudged IS NOT NULL AND risk_shifted THEN 'risk shift'
            WHEN unjudged IS NULL AND ks > {{ sqlmetrics.number(given.leakage_ks) }} THEN 'possible leakage'
            ELSE remark
        END AS note
    FROM sm_alarms
{% endcall %}
{% endcall %}
{% endmacro %}
