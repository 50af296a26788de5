{# DeLong's paired test of each challenger against the champion: one row per group and challenger. #}
{% macro compare(
    source, score, challengers, label, by=none, higher_is='bad', bad=none, good=none, weight=none, counts=false,
    where=none, special=none, grades=none
) %}
{% set given = dict(
    source=source, score=score, challengers=challengers, label=label, by=by, higher_is=higher_is, bad=bad, good=good,
    weight=weight, counts=counts, where=where, special=special, grades=grades
) %}
{% set sample = sqlmetrics.sample(given) %}
{% set challengers = sqlmetrics.as_list(challengers) %}
{% set paired = sqlmetrics.paired(sample, challengers) %}
{% set q = '_q' if weight else '' %}
{% set margin = sqlmetrics.tie_margin() %}
{% call sqlmetrics.query('compare', given) %}
{{ sqlmetrics.pairs(sample, score, challengers) }}
{{ sqlmetrics.places('sm_places', paired) }}
-- How much better the challenger places a bad among the goods, and a good among the bads
sm_changes AS (
    SELECT *,
        champion_goods_ahead - challenger_goods_ahead AS bads_change,
        challenger_bads_ahead - champion_bads_ahead AS goods_change
    FROM sm_places{{ sqlmetrics.engine().barrier }}
),
-- The sums of each group and challenger
sm_sums AS (
    SELECT {{ sqlmetrics.leading(paired.groups) }}
        sum(excluded) AS excluded,
        sum(goods * champion_bads_ahead) AS area,
        sum(goods * goods_change) AS gained,
        {% for class in ['bads', 'goods'] %}
        sum({{ class }}) AS {{ class }},
        {% if weight %}
        sum({{ class }}_q) AS {{ class }}_q,
        {% endif %}
        sum({{ class }}{{ q }} * {{ class }}_change) AS {{ class }}_x,
        sum({{ class }}{{ q }} * {{ class }}_change * {{ class }}_change) AS {{ class }}_xx,
        {% endfor %}
        max(champion_gap) AS champion_gap,
        max(challenger_gap) AS challenger_gap
    FROM sm_changes{{ sqlmetrics.group_by(paired.groups) }}
),
-- AUC, its difference and KS
sm_figures AS (
    SELECT *,
        CASE WHEN bads > 0 AND goods > 0 THEN greatest(least(area / goods, 1), 0) END AS auc,
        CASE WHEN bads > 0 AND goods > 0 THEN gained / goods END AS auc_diff,
        {% for gap, column in [('champion_gap', 'ks'), ('challenger_gap', 'challenger_ks')] %}
        CASE WHEN bads > 0 AND goods > 0
            THEN CASE WHEN {{ gap }} < {{ margin }} THEN 0 ELSE least({{ gap }}, 1) END
        END AS {{ column }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM sm_sums
),
-- How far the changes of each class spread about the difference. What is within rounding of zero is zero
sm_spreads AS (
    SELECT *,
        {% for class in ['bads', 'goods'] %}
        CASE
            WHEN auc_diff * (2 * {{ class }}_x - auc_diff * {{ class }}{{ q }}) >= {{ class }}_xx * (1 - {{ margin }})
                THEN 0
            ELSE {{ class }}_xx - auc_diff * (2 * {{ class }}_x - auc_diff * {{ class }}{{ q }})
        END AS {{ class }}_spread{{ ',' if not loop.last }}
        {% endfor %}
    FROM sm_figures
),
-- DeLong's error of the difference
sm_errors AS (
    SELECT *,
        CASE WHEN auc IS NOT NULL THEN greatest(least(auc + auc_diff, 1), 0) END AS challenger_auc,
        {{ sqlmetrics.delong_error(sample, 'bads_spread', 'goods_spread') }} AS diff_se
    FROM sm_spreads
),
-- The difference in standard errors, for each challenger by name
sm_tested AS (
    SELECT {{ sqlmetrics.leading(sample.groups) }}m.sm_model,
        model AS challenger,
        coalesce(bads + goods, 0) AS n,
        coalesce(excluded, 0) AS excluded,
        auc, challenger_auc, auc_diff, diff_se, ks, challenger_ks,
        {{ sqlmetrics.z_score('abs(auc_diff)', 'diff_se') }} AS z
    FROM {{ sqlmetrics.each_model(paired, 'sm_errors') }}
),
{% call sqlmetrics.result(
    sample, 'With the 95% interval and the two-sided p-value',
    columns=[
        'challenger', 'n', 'excluded', 'auc', 'challenger_auc', 'auc_diff', 'diff_se', 'diff_low', 'diff_high',
        'p_value', 'ks', 'challenger_ks', 'note',
    ],
    order=['sm_model'], counts=['n']
) %}
    SELECT *,
        auc_diff - {{ sqlmetrics.margin_95('diff_se') }} AS diff_low,
        auc_diff + {{ sqlmetrics.margin_95('diff_se') }} AS diff_high,
        2 * {{ sqlmetrics.normal_tail('z') }} AS p_value,
        CASE
            WHEN n = 0 THEN 'no rows'
            WHEN auc IS NULL THEN 'one class'
            WHEN least(auc, challenger_auc) < 0.5 - {{ margin }} THEN 'reversed'
        END AS note
    FROM sm_tested
{% endcall %}
{% endcall %}
{% endmacro %}
