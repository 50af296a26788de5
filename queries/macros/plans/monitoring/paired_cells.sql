{# Each period's cells beside those of its reference. #}

{# The step `name`: from the band_sums() in `table`, a row for each period and each cell of its segment, with the
   reference's counts as reference_... and the columns of common_scores().

   Only a period that is unlike its reference in some tail can have scores that are not common. DuckDB searches those
   periods alone, and leaves the running sums of the others NULL. #}
{% macro compared_cells(name, table, sample, segments) %}
{% set counts = sqlmetrics.band_counts(sample) | list %}
{% set areas = sqlmetrics.figure_terms(sample, ['auc']).sums | list %}
{% if sqlmetrics.engine().own_plans %}
{% set in_period = sqlmetrics.same_keys(sample.groups, 'c', 'u') %}
{{ sqlmetrics.joined_cells('sm_paired', table, sample.groups, segments=segments, counts=counts, areas=areas) }}
{{ sqlmetrics.lacking_tails('sm_lacks', 'sm_paired', sample) }}
-- The periods that are unlike their reference in some tail
sm_unlike AS (
    SELECT DISTINCT {{ sample.groups | join(', ') }}
    FROM sm_lacks
    WHERE unlike
),
-- Their cells
sm_searched AS (
    FROM sm_lacks AS c
    SEMI JOIN sm_unlike AS u ON {{ in_period }}
),
{{ sqlmetrics.common_scores('sm_common', 'sm_searched', sample) }}
-- With the cells of the other periods, which are all common
{{ name }} AS (
    FROM sm_common
    UNION ALL BY NAME
    SELECT *, 1 AS common
    FROM sm_lacks AS c
    ANTI JOIN sm_unlike AS u ON {{ in_period }}
),
{% else %}
{{ sqlmetrics.chained_cells('sm_paired', table, sample.groups, segments=segments, counts=counts, areas=areas) }}
{{ sqlmetrics.lacking_tails('sm_lacks', 'sm_paired', sample) }}
{{ sqlmetrics.common_scores(name, 'sm_lacks', sample) }}
{% endif %}
{% endmacro %}


{# The step `name`: every period with every cell of its segment, numbered as `slot`, in a straight chain. #}
{% macro chained_cells(name, table, groups, segments, counts, areas) %}
{% set in_cell = sqlmetrics.over(segments + ['slot']) %}
-- The cells of each segment, from the riskiest. One row of each period is marked to stand in for those that it lacks
sm_slots AS (
    SELECT *,
        CAST(dense_rank() {{ sqlmetrics.over(segments, 'cell DESC NULLS LAST, band DESC NULLS LAST') }} AS BIGINT)
            AS slot,
        dense_rank() {{ sqlmetrics.over(segments, 'cell NULLS FIRST, band NULLS FIRST') }} AS slots_left,
        row_number() {{ sqlmetrics.over(groups, 'cell, band') }} = 1 AS stands_in
    FROM {{ table }}
),
-- Every period with every cell of its segment. A row counts once, as copy 0
sm_cells AS (
    SELECT {{ sqlmetrics.leading(groups) }}CASE WHEN i = 0 THEN slot ELSE i END AS slot,
        max(CASE WHEN i = 0 THEN band END) AS own_band,
        max(gap) AS gap,
        {% for column in counts %}
        coalesce(sum({{ column }} * (1 - sign(i))), 0) AS {{ column }},
        {% endfor %}
        {% for column in areas %}
        sum({{ column }} * (1 - sign(i))) AS {{ column }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM sm_slots
    {{ sqlmetrics.spell('count_to', 'CASE WHEN stands_in THEN slot + slots_left - 1 ELSE 0 END') }}
    GROUP BY {{ sqlmetrics.leading(groups) }}CASE WHEN i = 0 THEN slot ELSE i END
),
-- Each beside the reference's cell
{{ name }} AS (
    SELECT *,
        {% for column in counts if column != 'approved' %}
        max(CASE WHEN sm_side = 2 THEN {{ column }} ELSE 0 END) {{ in_cell }} AS reference_{{ column }},
        {% endfor %}
        max(own_band) {{ in_cell }} AS band
    FROM sm_cells
),
{% endmacro %}


{# The same by joins, which spare four sorts of all the cells. The planner must take their result for small, or it
   prepares every later window for millions of rows. #}
{% macro joined_cells(name, table, groups, segments, counts, areas) %}
-- The cells of each segment, from the riskiest, with the reference's counts
sm_slots AS (
    {% call sqlmetrics.as_few_rows() %}
        SELECT {{ sqlmetrics.leading(segments) }}band, cell,
            {% for column in counts if column != 'approved' %}
            max(CASE WHEN sm_side = 2 THEN coalesce({{ column }}, 0) ELSE 0 END) AS reference_{{ column }},
            {% endfor %}
            row_number() {{ sqlmetrics.over(segments, 'cell DESC NULLS LAST, band DESC NULLS LAST') }} AS slot
        FROM {{ table }}
        GROUP BY {{ sqlmetrics.leading(segments) }}band, cell
    {% endcall %}
),
-- The periods of each segment, and its reference
sm_periods AS (
    {% call sqlmetrics.as_few_rows() %}
        SELECT DISTINCT {{ groups | join(', ') }} FROM {{ table }}
    {% endcall %}
),
-- Every period with every cell of its segment
{{ name }} AS (
    SELECT s.*, p.sm_side, p.period,
        {% for column in counts %}
        coalesce({{ column }}, 0) AS {{ column }},
        {% endfor %}
        {{ sqlmetrics.leading(areas) }}gap
    FROM sm_periods AS p
    JOIN sm_slots AS s ON {{ sqlmetrics.same_keys(segments, 'p', 's') }}
    LEFT JOIN {{ table }} AS c ON {{ sqlmetrics.same_keys(groups, 'c', 'p') }}
        AND c.band IS NOT DISTINCT FROM s.band AND c.cell IS NOT DISTINCT FROM s.cell
),
{% endmacro %}
