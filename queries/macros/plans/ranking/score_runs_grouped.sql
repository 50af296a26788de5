{# runs() on one machine, when every distinct score is wanted: they are grouped, and sorted in one piece. #}
{% macro grouped_runs(name, rows, sample, plan) %}
{% set counted_score = 'CASE WHEN sm_bad IS NOT NULL THEN sm_score END' %}
-- One row for each distinct score
{{ name }}_ties AS (
    {{ sqlmetrics.score_ties(rows, sample, plan, keys=counted_score, score='min(sm_score)') }}
),
{{ sqlmetrics.tied_runs(name, name ~ '_ties', sample, plan) }}
{% endmacro %}


{% macro score_ties(rows, sample, plan, keys='sm_score', score='sm_score') -%}
    SELECT {{ sqlmetrics.leading(sample.groups) }}
        CASE WHEN count(sm_bad) > 0 THEN {{ score }} END AS low,
        {% for column, sum in sqlmetrics.run_sums(sample, plan).items() %}
        {{ sum }} AS {{ column }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM {{ rows }}
    GROUP BY {{ sqlmetrics.leading(sample.groups) }}{{ keys }}
{%- endmacro %}


{# An engine that cannot store `ties` would group the rows again for the totals, so there a window takes them. #}
{% macro tied_runs(name, ties, sample, plan, has_high=false) %}
{% set groups = sample.groups %}
{% set order = sqlmetrics.riskiest_first(sample, 'low') %}
{% set stores = sqlmetrics.engine().once %}
{% if stores %}
-- The totals of each group
{{ name }}_totals AS {{ sqlmetrics.engine().fenced }}(
    SELECT {{ sqlmetrics.leading(groups) }}
        {% for column in plan.running %}
        sum({{ column }}) AS all_{{ column }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM {{ ties }}{{ sqlmetrics.group_by(groups) }}
),
{% endif %}
-- What lies at each score and all riskier ones
{{ name }}_running AS (
    SELECT *,
        {% for column in plan.running %}
        {{ sqlmetrics.running_measure(sample, column, groups, order) }} AS cum_{{ column }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM {{ ties }}
),
-- The runs of scores, with their totals
{{ name }} AS (
    SELECT r.*,
        {% if not has_high %}
        low AS high,
        {% endif %}
        {% for column in plan.running %}
        {% if stores %}
        all_{{ column }}{{ ',' if not loop.last }}
        {% else %}
        sum({{ column }}) {{ sqlmetrics.over(groups) }} AS all_{{ column }}{{ ',' if not loop.last }}
        {% endif %}
        {% endfor %}
    FROM {{ name }}_running AS r
    {% if stores %}
    JOIN {{ name }}_totals AS t ON {{ sqlmetrics.same_keys(groups, 'r', 't') }}
    {% endif %}
),
{% endmacro %}
