{# The decile table: one row per bin of the score, riskiest first. #}
{% macro deciles(
    source, score, label, by=none, bins=10, method='quantile', higher_is='bad', bad=none, good=none, weight=none,
    counts=false, where=none, special=none, grades=none, binning=none
) %}
{% set given = dict(
    source=source, score=score, label=label, by=by, bins=bins, method=method, higher_is=higher_is, bad=bad, good=good,
    weight=weight, counts=counts, where=where, special=special, grades=grades, binning=binning
) %}
{% set sample = sqlmetrics.sample(given) %}
{% set groups = sample.groups %}
{% set grades = sqlmetrics.score_grades(sample, score) %}
{% set size = sqlmetrics.effective_size(sample, 'n') %}
{% set in_order = sqlmetrics.over(groups, 'bin') %}
{% call sqlmetrics.query('deciles', given) %}
{{ sqlmetrics.check_uncut(given) if grades }}
{{ sqlmetrics.scored_rows('sm_rows', sample, score) }}
{{ sqlmetrics.score_bins(
    'sm_bins', 'sm_rows', sample, score, cuts=sqlmetrics.cuts(bins), method=method, squares=true, binning=binning
) }}
-- What lies in each bin and all riskier ones, and the totals
sm_cumulative AS (
    SELECT *,
        bads + goods AS n,
        {% if weight %}
        bads_q + goods_q AS n_q,
        {% endif %}
        {% for class in ['bads', 'goods'] %}
        {{ sqlmetrics.running_sum(class, groups, 'bin') }} AS cum_{{ class }},
        sum({{ class }}) {{ sqlmetrics.over(groups) }} AS all_{{ class }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM sm_bins
),
-- Each bin beside the riskier one before it
sm_neighbours AS (
    SELECT *,
        bads / nullif(n, 0) AS bad_rate,
        {{ size }} AS observations,
        lag(bads / nullif(n, 0)) {{ in_order }} AS riskier_rate,
        {{ sqlmetrics.lag(size) }} {{ in_order }} AS riskier_observations
    FROM sm_cumulative
    WHERE bin IS NOT NULL
        {% if groups %}
        OR all_bads + all_goods = 0
        {% endif %}
),
-- The rise in the bad rate from that bin in standard errors, which are those of the two bins' pooled rate
sm_rises AS {{ sqlmetrics.engine().fenced }}(
    SELECT *,
        (bad_rate - riskier_rate) * sqrt(
            observations * riskier_observations * (observations + riskier_observations) / nullif(
                (observations * bad_rate + riskier_observations * riskier_rate)
                    * (observations * (1 - bad_rate) + riskier_observations * (1 - riskier_rate)), 0
            )
        ) AS z
    FROM sm_neighbours
),
{% call sqlmetrics.result(
    sample, 'The table. A group whose rows are all left out keeps an empty line',
    columns=[
        'bin', 'score_min', 'score_max', 'n', 'bads', 'goods', 'share', 'bad_rate', 'cum_share', 'cum_bad_share',
        'cum_good_share', 'gap', 'lift', 'cum_lift', 'lower', 'upper', 'order_p_value',
    ],
    order=['bin'], counts=['n', 'bads', 'goods'], more=', grade' if grades else ''
) %}
    SELECT *,
        {{ sqlmetrics.double('low') }} AS score_min,
        {{ sqlmetrics.double('high') }} AS score_max{{ sqlmetrics.grade_column('low', grades) }},
        n / nullif(all_bads + all_goods, 0) AS share,
        {{ sqlmetrics.normal_tail('z') }} AS order_p_value,
        bad_rate / (nullif(all_bads, 0) / nullif(all_bads + all_goods, 0)) AS lift,
        cum_bads / nullif(cum_bads + cum_goods, 0) / (nullif(all_bads, 0) / nullif(all_bads + all_goods, 0)) AS cum_lift
        {{- sqlmetrics.policy_columns(['cum_share', 'cum_bad_share', 'cum_good_share', 'gap']) }}
    FROM sm_rises
{% endcall %}
{% endcall %}
{% endmacro %}
