{# runs() on one machine, when every distinct score is wanted: they are grouped, and sorted in one piece. #}
{% macro grouped_runs(name, rows, sample, plan) %}
-- One row for each distinct score
{{ name }}_ties AS (
    {{ sqlmetrics.score_ties(rows, sample, plan, 'CASE WHEN sm_bad IS NOT NULL THEN sm_score END', 'min(sm_score)') }}
),
{{ sqlmetrics.tied_runs(name, name ~ '_ties', sample, plan) -}}
{% endmacro %}


{% macro score_ties(rows, sample, plan, keys='sm_score', score='sm_score') -%}
    SELECT {{ sqlmetrics.leading(sample.groups) }}CASE WHEN count(sm_bad) > 0 THEN {{ score }} END AS low{{ sqlmetrics.lines(sqlmetrics.run_sums(sample, plan)) }}
    FROM {{ rows }}
    GROUP BY {{ sqlmetrics.leading(sample.groups) }}{{ keys }}
{%- endmacro %}


{% macro tied_runs(name, ties, sample, plan) %}
{% set groups = sample.groups %}
-- The totals of each group
{{ name }}_totals AS {{ sqlmetrics.engine().fenced }}(
    SELECT {{ sqlmetrics.leading(groups) }}{% for column in plan.running %}{{ (',\n        ' if loop.index0 == 3 else ', ') if not loop.first }}sum({{ column }}) AS all_{{ column }}{% endfor %}{{ '\n    ' }}FROM {{ ties }}{{ sqlmetrics.group_by(groups) }}
),
-- What lies at each score and all riskier ones
{{ name }}_running AS (
    SELECT *{% for column in plan.running %},{{ '\n        ' ~ sqlmetrics.running_measure(sample, column, groups, sqlmetrics.riskiest_first(sample, 'low')) }} AS cum_{{ column }}{% endfor %}

    FROM {{ ties }}
),
-- The runs of scores, with their totals
{{ name }} AS (
    SELECT r.*, low AS high{% for column in plan.running %}, all_{{ column }}{% endfor %}

    FROM {{ name }}_running AS r JOIN {{ name }}_totals AS t ON {{ sqlmetrics.same_keys(groups, 'r', 't') }}
),
{% endmacro %}
