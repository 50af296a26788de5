{# The step `name`: from bin_counts() with a reference, a row for each group and feature.

   KS over bins is the share of the bads less that of the goods in the bins whose bad rate is above average. For
   `kept_ks` the reference's rates pick those risky bins, averaged over the group's own mix of bins, so that chance
   cannot raise it. It does raise the reference's KS: by Stein's lemma each bin adds its standard error times the normal
   density at its true gap. `luck` is an estimate of that sum which is right for a useless feature, and else too high.

   Bad rates are compared as Anscombe's angles, whose variance is known even for a bin without bads. `reversal` is the
   strongest case, in standard errors, of two bins that are neighbours by the reference's bad rates and have changed
   places: they must differ the wrong way round, and their difference must have changed. #}
{% macro feature_figures(name, counts, sample, zero_count, points) %}
{% set keys = sample.groups + ['sm_feature'] %}
{% set sides = ['', 'reference_'] %}
{% set sums = [] %}
{% for side in sides %}
    {% for column in ['n', 'bads', 'goods'] %}
        {% do sums.append({'name': side ~ column, 'counted': column == 'n' or sample.label}) %}
        {% if sample.weight %}
            {% do sums.append({'name': side ~ column ~ '_q', 'counted': column == 'n' or sample.label}) %}
        {% endif %}
    {% endfor %}
{% endfor %}
{% set by_risk %}is_rated, {{ sqlmetrics.settled('reference_rate') }}, bin{% endset %}
{% set all_bins %}{{ by_risk }} ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING{% endset %}
{% set in_order, in_all = sqlmetrics.over(keys, by_risk), sqlmetrics.over(keys, all_bins) %}
{{ sqlmetrics.check_zero_count(zero_count) }}
-- What each bin holds
{{ name }}_bins AS (
    SELECT {{ sqlmetrics.leading(keys) }}bin,
        {% for column in sums %}
        {% if column.counted %}
        sum({{ column.name }}) AS {{ column.name }},
        max(all_{{ column.name }}) AS all_{{ column.name }},
        {% else %}
        {{ sqlmetrics.double(0) }} AS {{ column.name }},
        {{ sqlmetrics.double(0) }} AS all_{{ column.name }},
        {% endif %}
        {% endfor %}
        {% for side in sides %}
        sum(CASE WHEN kind = 'missing' THEN {{ side }}n ELSE 0 END) AS {{ side }}missing,
        {% endfor %}
        {% if points %}
        max(sm_points) AS points,
        {% endif %}
        feature
    FROM {{ counts }}
    GROUP BY {{ sqlmetrics.leading(keys) }}bin, feature
),
-- Its bad rate, how many observations that rests on, and its share of the bads less its share of the goods
{{ name }}_rates AS {{ sqlmetrics.engine().fenced }}(
    SELECT *,
        {% for side in sides %}
        {{ side }}bads + {{ side }}goods AS {{ side }}known,
        {{ side }}bads / nullif({{ side }}bads + {{ side }}goods, 0) AS {{ side }}rate,
        {{ sqlmetrics.rate_observations(sample, side) }} AS {{ side }}observations,
        {{ side }}bads / nullif(all_{{ side }}bads, 0)
            - {{ side }}goods / nullif(all_{{ side }}goods, 0) AS {{ side }}gap,
        1 / nullif({{ sqlmetrics.effective_size(sample, 'all_' ~ side ~ 'bads') }}, 0)
            + 1 / nullif({{ sqlmetrics.effective_size(sample, 'all_' ~ side ~ 'goods') }}, 0) AS {{ side }}sparsity,
        {% endfor %}
        (reference_bads / nullif(all_reference_bads, 0) + reference_goods / nullif(all_reference_goods, 0)) / 2
            AS share,
        bads + goods > 0 AND reference_bads + reference_goods > 0 AS is_rated
    FROM {{ name }}_bins
),
-- The rates as angles, and the variance of the reference's gap
{{ name }}_angles AS (
    SELECT *,
        {% for side in sides %}
        2 * asin(sqrt(({{ side }}rate * {{ side }}observations + 0.375) / ({{ side }}observations + 0.75)))
            AS {{ side }}angle,
        1 / ({{ side }}observations + 0.5) AS {{ side }}variance,
        {% endfor %}
        abs(share * (1 - share)) * reference_sparsity AS gap_variance
    FROM {{ name }}_rates
),
-- Each bin beside the next safer one in the reference, and whether it is risky
{{ name }}_pairs AS (
    SELECT *,
        {% for side in sides %}
        {{ side }}angle - {{ sqlmetrics.lag(side ~ 'angle') }} {{ in_order }} AS {{ side }}rise,
        {{ side }}variance + {{ sqlmetrics.lag(side ~ 'variance') }} {{ in_order }} AS {{ side }}rise_variance,
        {% endfor %}
        coalesce(reference_rate - {{ sqlmetrics.tie_margin() }} > sum(n * reference_rate) {{ in_all }}
            / nullif(sum(CASE WHEN reference_known > 0 THEN n END) {{ in_all }}, 0), FALSE) AS is_risky
    FROM {{ name }}_angles
),
-- The sums over each feature's bins
{{ name }} AS (
    SELECT {{ sqlmetrics.leading(keys) }}feature,
        count(CASE WHEN n + reference_n > 0 THEN 1 END) AS bins,
        sum({{ sqlmetrics.divergence_part(sample, 'n', 'reference_n', zero_count) }}) AS psi,
        {% for side in sides %}
        sum({{ sqlmetrics.divergence_part(sample, side ~ 'goods', side ~ 'bads', zero_count) }}) AS {{ side }}iv,
        sum(abs({{ side }}gap)) / 2 AS {{ side }}ks,
        sum({{ side }}missing) / nullif(max(all_{{ side }}n), 0) AS {{ side }}missing_rate,
        max({{ side }}sparsity) AS {{ side }}sparsity,
        {% for column in ['n', 'bads', 'goods'] %}
        max(all_{{ side }}{{ column }}) AS {{ side }}{{ column }},
        max({{ sqlmetrics.effective_size(sample, 'all_' ~ side ~ column) }}) AS {{ side }}{{ column }}_size,
        {% endfor %}
        {% for column in ['n', 'known'] %}
        sum(CASE WHEN is_risky THEN {{ side }}{{ column }} ELSE 0 END) AS risky_{{ side }}{{ column }},
        sum(CASE WHEN NOT is_risky THEN {{ side }}{{ column }} ELSE 0 END) AS safe_{{ side }}{{ column }},
        {% endfor %}
        {% endfor %}
        sum(CASE WHEN is_risky THEN bads ELSE 0 END) AS risky_bads,
        sum(CASE WHEN is_risky THEN gap ELSE 0 * (gap + reference_gap) END) AS kept_ks,
        sum(CASE WHEN reference_gap * reference_gap < 100 * gap_variance
            THEN sqrt(gap_variance / 3.141592653589793e0) * exp(-reference_gap * reference_gap / gap_variance / 2)
            ELSE 0
        END) AS luck,
        max(CASE WHEN rise + reference_rise IS NOT NULL THEN least(
            -rise / sqrt(rise_variance),
            (reference_rise - rise) / sqrt(rise_variance + reference_rise_variance)
        ) END) AS reversal,
        {% if points %}
        CASE WHEN count(points) = count(*)
            THEN sum(points * (n / nullif(all_n, 0) - reference_n / nullif(all_reference_n, 0)))
        END AS points_shift
        {% else %}
        {{ sqlmetrics.double('NULL') }} AS points_shift
        {% endif %}
    FROM {{ name }}_pairs
    GROUP BY {{ sqlmetrics.leading(keys) }}feature
),
{% endmacro %}


{# How many unweighted outcomes would give a bin's bad rate as exactly. A class weighs at least what it does in all. #}
{% macro rate_observations(sample, side) -%}
    {%- if sample.weight -%}
        power({{ side }}bads + {{ side }}goods, 2) / nullif(
            {% for own, other in [(side ~ 'bads', side ~ 'goods'), (side ~ 'goods', side ~ 'bads')] %}
            {{ '+ ' if not loop.first }}{{ other }} * greatest(
                coalesce({{ own }}_q / nullif({{ own }}, 0), 0), coalesce(all_{{ own }}_q / nullif(all_{{ own }}, 0), 0)
            )
            {% endfor %}
        , 0)
    {%- else -%}
        {{ side }}bads + {{ side }}goods
    {%- endif -%}
{%- endmacro %}
