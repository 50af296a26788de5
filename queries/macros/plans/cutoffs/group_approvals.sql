{# The step `name`: for each segment and sm_group, the sums of its applicants, in one read. An applicant needs a score
   and a weight, but no outcome. Scores are summed as distances from the cut-off, which keeps their squares small. #}
{% macro group_approvals(name, sample, given) %}
{% set groups, score = sqlmetrics.leading(sample.groups), given.score %}
{% set cutoff = sqlmetrics.typed_cutoff(sample, score, given.cutoff, value='sm_score') %}
{% set value = sqlmetrics.double('sm_score') %}
{% set mass = 'sm_weight' if sample.weight else '1' %}
{% set total %}{{ sqlmetrics.double('coalesce(sum(sm_weight), 0)' if sample.weight else 'count(*)') }}{% endset %}
{% set scored %}CASE WHEN {{ sqlmetrics.has_score(sample, score) }} THEN 1 ELSE 0 END AS sm_scored,{% endset %}
{{ sqlmetrics.scored_rows('sm_rows', sample, score, columns=[given.group], more=scored) }}
-- Each row's decision, and how much riskier than the cut-off it is. The cut-off itself is declined
{{ name }}_decided AS (
    SELECT *,
        CASE
            WHEN sm_scored = 0 THEN NULL
            WHEN {{ value }} {{ '<' if sample.higher_is == 'bad' else '>' }} {{ cutoff }} THEN 1
            ELSE 0
        END AS sm_approved,
        CASE WHEN sm_scored = 1 AND abs({{ value }}) < 1e100
            THEN {{ '-' if sample.higher_is != 'bad' }}({{ value }} - {{ cutoff }})
        END AS sm_distance
    FROM sm_rows
),
-- The approved, the declined and the unscored of each value of the group
{{ name }}_sides AS (
    SELECT {{ groups }}sm_x1, sm_approved,
        count(*) AS records,
        {% if sample.weight %}
        count(CASE WHEN sm_weight > 0 THEN 1 END) AS used,
        coalesce(sum(sm_weight{{ ' * sm_weight' if not sample.counts }}), 0) AS n_q,
        {% else %}
        count(*) AS used,
        {% endif %}
        {% if sample.label %}
        {{ sqlmetrics.measure_sum(sample, 'bads') }} AS bads,
        {{ sqlmetrics.measure_sum(sample, 'goods') }} AS goods,
        {% endif %}
        count(CASE WHEN {{ mass }} > 0 AND NOT coalesce(abs(sm_distance) < 1e100, FALSE) THEN 1 END) AS infinite,
        sum(CASE WHEN abs(sm_distance) BETWEEN 1e-100 AND 1e100 THEN {{ mass }} * sm_distance ELSE 0 END) AS distances,
        sum(CASE WHEN abs(sm_distance) BETWEEN 1e-100 AND 1e100
            THEN {{ mass }} * sm_distance * sm_distance ELSE 0 END) AS squares,
        {{ sqlmetrics.guarded(sample, total) }} AS n
    FROM {{ name }}_decided
    GROUP BY {{ groups }}sm_x1, sm_approved
),
-- The group that each value means
{{ name }}_named AS (
    SELECT *, {{ sqlmetrics.key_value('sm_x1', sqlmetrics.type_of(sample, given.group)) }} AS sm_group
    FROM {{ name }}_sides
),
-- Each group
{{ name }} AS (
    SELECT {{ groups }}sm_group,
        sum(CASE WHEN sm_approved = 1 THEN n ELSE 0 END) AS approved,
        sum(CASE WHEN sm_approved = 0 THEN n ELSE 0 END) AS declined,
        sum(CASE WHEN sm_approved IS NULL THEN n ELSE 0 END) AS unscored,
        {% for column in ['n', 'infinite', 'distances', 'squares'] + (['n_q'] if sample.weight else []) %}
        sum(CASE WHEN sm_approved IS NULL THEN 0 ELSE {{ column }} END) AS {{ column }},
        {% endfor %}
        {% if sample.label %}
        sum(goods) AS goods,
        sum(CASE WHEN sm_approved = 1 THEN goods ELSE 0 END) AS approved_goods,
        sum(CASE WHEN sm_approved = 1 THEN bads ELSE 0 END) AS approved_bads,
        sum(CASE WHEN sm_approved = 1 THEN bads + goods ELSE 0 END) AS approved_known,
        sum(CASE WHEN sm_approved = 0 THEN bads + goods ELSE 0 END) AS declined_known,
        {% endif %}
        sum(records) - sum(CASE WHEN sm_approved IS NULL THEN 0 ELSE used END) AS excluded
    FROM {{ name }}_named
    GROUP BY {{ groups }}sm_group
),
{% endmacro %}


{# The step `name`: each of group_approvals() with is_control and, for itself and as control_<column> for its segment's
   control: rate, size (effective) and mean. squared_deviations is that of the two together, each from its own mean. #}
{% macro beside_control(name, table, sample, given) %}
{% set in_segment, named = sqlmetrics.over(sample.groups), sqlmetrics.codes(given.control) %}
{% set rate = 'approved / nullif(n, 0)' %}
{% set is_large -%}
    {{ sqlmetrics.effective_size(sample, 'n') }} + {{ sqlmetrics.size_margin() }}
                >= {{ sqlmetrics.number(sqlmetrics.thresholds().min_bin_size) }}
            AND n >= (0.02 - {{ sqlmetrics.tie_margin() }}) * sum(n) {{ in_segment }}
{%- endset %}
{% set best_first -%}
    CASE WHEN sm_group IS NULL THEN -2 WHEN large THEN {{ sqlmetrics.settled(rate) }} ELSE -1 END DESC,
            {{ sqlmetrics.settled('share') }} DESC, {{ sqlmetrics.sort_key(sample, given.group, 'sm_group') }}
{%- endset %}
{% set absent -%}
    'control matches no value of "' || {{ sqlmetrics.literal(sqlmetrics.column_name(given.group)) }}
            || '". Give a value that it has, such as "'
            || coalesce(min({{ sqlmetrics.text('sm_group') }}) OVER (), '') || '".'
{%- endset %}
{% if named %}
-- The groups that are named as the control
{{ name }}_matched AS (
    SELECT *,
        CASE WHEN {{ sqlmetrics.label_in('sm_group', sqlmetrics.type_of(sample, given.group), named) }}
            THEN 1 ELSE 0 END AS matches
    FROM {{ table }}
),
-- An error if no segment has one
{{ name }}_chosen AS (
    SELECT *,
        CASE WHEN max(matches) OVER () = 0
            THEN {{ sqlmetrics.fail(absent) }} ELSE matches END AS is_control
    FROM {{ name }}_matched
),
{% else %}
-- The groups that are large enough to be the control: a small one's rate can be the highest by luck
{{ name }}_sized AS (
    SELECT *,
        coalesce(n / nullif(sum(n) {{ in_segment }}, 0), 0) AS share,
        {{ is_large }} AS large
    FROM {{ table }}
),
-- The control is the most often approved of them or, if there is none, the largest group
{{ name }}_chosen AS (
    SELECT *,
        CASE WHEN sm_group IS NOT NULL AND row_number() {{ sqlmetrics.over(sample.groups, best_first) }} = 1
            THEN 1 ELSE 0 END AS is_control
    FROM {{ name }}_sized
),
{% endif %}
-- The control's sums beside each group's
{{ name }}_sums AS (
    SELECT *,
        {% for column in ['n', 'approved', 'infinite', 'distances', 'squares'] + (['n_q'] if sample.weight else []) %}
        sum(is_control * {{ column }}) {{ in_segment }} AS control_{{ column }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM {{ name }}_chosen
),
-- The approval rate, the size, and the mean and mean square of the scores, on both sides
{{ name }}_moments AS (
    SELECT *,
        {% for side in ['', 'control_'] %}
        {{ side }}approved / nullif({{ side }}n, 0) AS {{ side }}rate,
        {{ sqlmetrics.effective_size(sample, side ~ 'n') }} AS {{ side }}size,
        CASE WHEN {{ side }}infinite = 0 THEN {{ side }}distances / nullif({{ side }}n, 0) END AS {{ side }}mean,
        {{ side }}squares / nullif({{ side }}n, 0) AS {{ side }}square{{ ',' if not loop.last }}
        {% endfor %}
    FROM {{ name }}_sums
),
-- The spread of the scores within the two. What is left of a constant score is rounding
{{ name }} AS (
    SELECT *,
        {% for side in ['', 'control_'] %}
        {{ '+ ' if side }}CASE WHEN {{ side }}mean * {{ side }}mean < {{ side }}square * (1 - 1e-10)
            THEN {{ side }}size * ({{ side }}square - {{ side }}mean * {{ side }}mean) ELSE 0 END
        {% endfor %}
        AS squared_deviations
    FROM {{ name }}_moments
),
{% endmacro %}
