{# places() on PostgreSQL. A row's slot among the bads settles its place under a score, so only the slots are sorted. #}
{% macro searched_places(name, sample) %}
{% set groups = sample.groups %}
{% set keys = ['sm_group'] if groups else [] %}
{% set roles = ['champion', 'challenger'] %}
{% set by_slot = sqlmetrics.changed(sample, groups=keys) %}
{% set plan = {'running': ['bads', 'goods']} %}
{{ sqlmetrics.among_bads(name ~ '_placed', 'sm_pairs', sample, scores=['sm_champion', 'sm_challenger']) }}
-- The rows as their two slots
{{ name }}_slots AS MATERIALIZED (
    SELECT {{ sqlmetrics.leading(groups + keys) }}sm_champion_slot, sm_challenger_slot,
        {{ sqlmetrics.outcome_list(sample) }}
    FROM {{ name }}_placed
),
{% for role in roles %}
{% set runs, slot = name ~ '_' ~ role, 'sm_' ~ role ~ '_slot' %}
-- One row for each slot under the {{ role }}
{{ runs }}_ties AS (
    SELECT {{ sqlmetrics.leading(keys) }}{{ slot }} AS low,
        {% for column, sum in sqlmetrics.measures(sample, unguarded=not loop.first).items() %}
        {{ sum }} AS {{ column }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM {{ name }}_slots
    GROUP BY {{ sqlmetrics.leading(keys) }}{{ slot }}
    HAVING {{ sqlmetrics.saw_its_bads(slot) }}
),
{{ sqlmetrics.tied_runs(runs ~ '_runs', runs ~ '_ties', by_slot, plan) }}
-- The share of each class that is riskier, a tie counting half, and the gap between the classes
{{ runs }} AS (
    SELECT {{ sqlmetrics.leading(keys) }}low,
        {{ sqlmetrics.gap() }} AS {{ role }}_gap,
        {{ sqlmetrics.riskier('bads') }} / nullif(all_bads, 0) AS {{ role }}_bads_ahead,
        {{ sqlmetrics.riskier('goods') }} / nullif(all_goods, 0) AS {{ role }}_goods_ahead
    FROM {{ runs }}_runs OFFSET 0
),
{% endfor %}
-- Each row with its places under both scores
{{ name }} AS (
    SELECT {{ sqlmetrics.leading(groups) }}
        {% for class, share in [('bads', 'sm_bad'), ('goods', '(1 - sm_bad)')] %}
        {% if sample.weight %}
        coalesce(sm_weight * {{ share }}, 0) AS {{ class }},
        coalesce(sm_weight * {{ 'sm_weight * ' if not sample.counts }}{{ share }}, 0) AS {{ class }}_q,
        {% else %}
        coalesce({{ sqlmetrics.double(share) }}, 0) AS {{ class }},
        {% endif %}
        {% endfor %}
        {% for role in roles %}
        {{ role }}_gap, {{ role }}_bads_ahead, {{ role }}_goods_ahead,
        {% endfor %}
        CASE WHEN sm_bad IS NULL THEN 1 ELSE 0 END AS excluded
    FROM {{ name }}_slots AS r
    {% for role in roles %}
    LEFT JOIN {{ name }}_{{ role }} AS {{ role }} ON {{ role }}.low = sm_{{ role }}_slot
        {% if groups %}
        AND {{ role }}.sm_group = r.sm_group
        {% endif %}
    {% endfor %}
),
{% endmacro %}
