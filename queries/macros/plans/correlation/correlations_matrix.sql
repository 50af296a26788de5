{# correlations() on one machine, as one matrix of products, with each feature ranked once.

   A pair's sums are its features' totals, less what lies in rows where the other is missing. A pair for which that
   loses over two digits is left to pair_correlations(). Once a value is missing, ranks depend on the pair. #}
{% macro matrix_correlations(name, values, pairs, sample, features, spearman) %}
{% set groups = sample.groups %}
{% set keys = groups + ['sm_first', 'sm_second'] %}
{% set positions = sqlmetrics.positions(features) %}
{% set totals = sqlmetrics.feature_totals(sample, positions) %}
{% set postgres, barrier = sqlmetrics.engine().postgres_plans, sqlmetrics.engine().barrier %}
{% set reranks = spearman and (postgres or not sample.weight) %}
{% set source = name ~ '_stored' if postgres and spearman else values %}
{% if postgres and spearman %}
-- The values, so that the ranks and the sums are of the same rows
{{ source }} AS MATERIALIZED (
    SELECT * FROM {{ values }}
),
{% endif %}
{% if postgres and not groups %}
-- The first rows
{{ name }}_first AS MATERIALIZED (
    SELECT * FROM {{ source }} LIMIT 1000
),
{% endif %}
-- A rough centre, which keeps the sums of squares accurate
{{ name }}_centres AS MATERIALIZED (
    SELECT {{ sqlmetrics.leading(groups) }}
        {% for i in positions %}
        {% set mean %}avg(sm_v{{ i }}){% endset %}
        CASE
            WHEN min(sm_v{{ i }}) = max(sm_v{{ i }}) THEN min(sm_v{{ i }})
            WHEN {{ sqlmetrics.is_finite(mean) }} THEN {{ mean }}
            ELSE 0
        END AS centre{{ i }}{{ ',' if not loop.last }}
        {% endfor %}
    {% if groups %}
    FROM {{ source }}
    GROUP BY {{ groups | join(', ') }}
    {% elif postgres %}
    FROM (
        SELECT * FROM {{ name }}_first
        UNION ALL
        SELECT * FROM {{ source }}
        WHERE (
            SELECT least({% for i in positions %}count(sm_v{{ i }}){{ ', ' if not loop.last }}{% endfor %}) = 0
            FROM {{ name }}_first
        ) OFFSET 0
    ) AS all_rows_if_the_first_lack_a_feature
    {% else %}
    FROM (SELECT * FROM {{ source }} LIMIT 1000) AS first_rows
    {% endif %}
),
{# Workers can hand over at most 1,664 sums, and 50 features have under 1,500. #}
{% if postgres and not (groups or spearman) and features | length <= 50 %}
-- The values about their centre. Parallel workers can take a subquery's result, but cannot join a stored step. The
-- empty row counts for nothing: with it, each difference is taken once and not again for every product
{{ name }}_centred AS NOT MATERIALIZED (
    SELECT {{ sqlmetrics.outcome_list(sample) }},
        {% for i in positions %}
        sm_v{{ i }} - (SELECT centre{{ i }} FROM {{ name }}_centres) AS d{{ i }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM (SELECT * FROM {{ source }}{{ barrier }}) AS r
    UNION ALL
    SELECT {% for _ in sqlmetrics.outcome_columns(sample) + positions %}NULL{{ ', ' if not loop.last }}{% endfor %}

),
{% else %}
-- The values about their centre
{{ name }}_centred AS NOT MATERIALIZED (
    SELECT {{ sqlmetrics.leading(groups, 'r') }}{{ sqlmetrics.outcome_list(sample) }},
        {% for i in positions %}
        sm_v{{ i }} - centre{{ i }} AS d{{ i }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM {{ source }} AS r
    JOIN {{ name }}_centres AS c ON {{ sqlmetrics.same_keys(groups, 'r', 'c') }}{{ barrier }}
),
{% endif %}
-- Each feature's totals, and the sums of products
{{ name }}_totals AS MATERIALIZED (
    SELECT {{ sqlmetrics.leading(groups) }}
        ARRAY[
            {% for i in positions %}
            count(sm_bad) - count(d{{ i }}){{ ',' if not loop.last }}
            {% endfor %}
        ] AS gaps,
        {{ sqlmetrics.guarded(sample, 'count(sm_bad)') }} AS records,
        {{ totals }},
        {{ sqlmetrics.product_sums(sample, positions, 'd') }} AS xy
    FROM {{ name }}_centred{{ sqlmetrics.group_by(groups) }}
),
-- The features that have missing values
{{ name }}_gappy AS MATERIALIZED (
    SELECT DISTINCT i AS sm_gap
    FROM {{ name }}_totals, {{ sqlmetrics.spell('series', positions | length) }} AS features
    WHERE gaps[i] > 0
),
-- Each feature's totals over the rows in which another is missing
{{ name }}_gaps AS MATERIALIZED (
    SELECT {{ sqlmetrics.leading(groups) }}sm_gap,
        count(sm_bad) AS lacking,
        {{ totals }}
    FROM {{ name }}_centred, {{ name }}_gappy
    WHERE {% call(i) sqlmetrics.pick('sm_gap', positions) %}d{{ i }} IS NULL{% endcall %}

        {% if postgres %}
        AND EXISTS (SELECT 1 FROM {{ name }}_gappy)
        {% endif %}
    GROUP BY {{ sqlmetrics.leading(groups) }}sm_gap
),
-- The sums for each pair, provided that both reads saw the same gaps
{{ name }}_sums AS MATERIALIZED (
    SELECT {{ sqlmetrics.leading(groups, 't') }}sm_first, sm_second, records,
        t.xy[{{ sqlmetrics.product_at(positions, 'sm_first', 'sm_second') }}] AS xy,
        {% for column in ['n', 'x', 'xx'] + (['n_q'] if sample.weight else []) %}
        coalesce(t.{{ column }}[sm_first], 0) - coalesce(b.{{ column }}[sm_first], 0) AS {{ column }},
        {% endfor %}
        t.x[sm_second] - coalesce(a.x[sm_second], 0) AS y,
        t.xx[sm_second] - coalesce(a.xx[sm_second], 0) AS yy,
        t.n[sm_first] AS all_n,
        t.n[sm_second] AS other_n,
        t.xx[sm_first] AS all_xx,
        t.xx[sm_second] AS all_yy,
        sm_first IN (SELECT * FROM {{ name }}_gappy) OR sm_second IN (SELECT * FROM {{ name }}_gappy) AS gappy
    FROM {{ name }}_totals AS t
    CROSS JOIN {{ pairs }}
    LEFT JOIN {{ name }}_gaps AS a ON a.sm_gap = sm_first AND {{ sqlmetrics.same_keys(groups, 't', 'a') }}
    LEFT JOIN {{ name }}_gaps AS b ON b.sm_gap = sm_second AND {{ sqlmetrics.same_keys(groups, 't', 'b') }}
    WHERE {{ sqlmetrics.same_rows(
        'coalesce(a.lacking, 0) = gaps[sm_first] AND coalesce(b.lacking, 0) = gaps[sm_second]', 'gaps[sm_first]'
    ) }}
),
{% if spearman %}
{% set too_many -%}
    'pairs with missing values would need ' || sum(records) OVER ()
            || ' rows ranked, and the limit is 200 million. Give fewer features, or set spearman to false.'
{%- endset %}
-- The pairs to rank on their own rows
{{ name }}_apart AS MATERIALIZED (
    SELECT {{ sqlmetrics.leading(keys) }}records, n
    FROM {{ name }}_sums
    WHERE gappy
    {% if not postgres %}
    QUALIFY {{ sqlmetrics.unless('sum(records) OVER () > 2e8', too_many) }}
    {% endif %}
),
{% if postgres %}
{{ sqlmetrics.sorted_ranks(name ~ '_ranked', source, sample, positions) }}
{{ sqlmetrics.shifted_pairs(
    name ~ '_reranked', ranked=name ~ '_ranked', pairs=name ~ '_apart', gappy=name ~ '_gappy', sample=sample,
    positions=positions
) }}
{% else %}
{{ sqlmetrics.rows_as_ranks(name ~ '_ranked', values, totals=name ~ '_totals', sample=sample, features=features) }}
{% if reranks %}
{{ sqlmetrics.reranked_pairs(
    name ~ '_reranked', ranked=name ~ '_ranked', pairs=name ~ '_apart', sample=sample, positions=positions
) }}
{% endif %}
{% endif %}
-- The sums of products of ranks, which hold for features without missing values
{{ name }}_ranks AS {{ sqlmetrics.engine().fenced }}(
    SELECT {{ sqlmetrics.leading(groups) }}
        {{ sqlmetrics.product_sums(sample, positions, 'r') }} AS uv
    FROM (
        SELECT {{ sqlmetrics.leading(groups + sqlmetrics.outcome_columns(sample)) }}
            {% for i in positions %}
            {{ sqlmetrics.double('r' ~ i) }} AS r{{ i }}{{ ',' if not loop.last }}
            {% endfor %}
        FROM {{ name }}_ranked
    ) AS r{{ sqlmetrics.group_by(groups) }}
),
{% endif %}
-- The pairs to take one by one
{{ name }}_doubtful AS MATERIALIZED (
    SELECT DISTINCT sm_first, sm_second
    FROM {{ name }}_sums
    {% if sample.weight %}
    WHERE n < all_n / 100 OR least(all_xx, all_yy) > 0
    {% else %}
    WHERE n > 1 AND least(all_xx, all_yy) > 0
    {% endif %}
        AND NOT (
            {{ sqlmetrics.is_finite('all_xx + all_yy') }}
            AND {{ sqlmetrics.centred_squares('x') }} > all_xx / 100
            AND {{ sqlmetrics.centred_squares('y') }} > all_yy / 100
        )
    {% if spearman and sample.weight %}
    UNION
    SELECT sm_first, sm_second
    {% if reranks %}
    FROM {{ name }}_sums
    WHERE n < greatest(all_n, other_n) / 100
    {% else %}
    FROM {{ name }}_apart
    {% endif %}
    {% endif %}
),
{% if postgres %}
-- The rows, which are read again only if there is such a pair
{{ name }}_again AS MATERIALIZED (
    SELECT * FROM {{ source }} WHERE EXISTS (SELECT 1 FROM {{ name }}_doubtful)
),
{% endif %}
{{ sqlmetrics.pair_correlations(
    name ~ '_single',
    name ~ '_again' if postgres else values,
    pairs=name ~ '_doubtful',
    sample=sample,
    features=features,
    spearman=true if spearman and sample.weight else false
) }}
-- Pearson's correlation from the matrix
{{ name }}_matrix AS (
    SELECT {{ sqlmetrics.leading(keys) }}gappy, n,
        {{ sqlmetrics.effective_size(sample, 'n') }} AS size,
        CASE WHEN n > {{ 0 if sample.weight else 1 }} THEN {{ sqlmetrics.pearson() }} END AS pearson
    FROM {{ name }}_sums
),
-- The correlations
{{ name }} AS (
    SELECT {{ sqlmetrics.leading(keys, 'm') }}
        {% for column in ['n', 'size', 'pearson'] %}
        CASE WHEN s.n IS NULL THEN m.{{ column }} ELSE s.{{ column }} END AS {{ column }},
        {% endfor %}
        {% if spearman %}
        {% set uu %}uv[{{ sqlmetrics.product_at(positions, 'm.sm_first', 'm.sm_first') }}]{% endset %}
        {% set vv %}uv[{{ sqlmetrics.product_at(positions, 'm.sm_second', 'm.sm_second') }}]{% endset %}
        {% set uv %}uv[{{ sqlmetrics.product_at(positions, 'm.sm_first', 'm.sm_second') }}]{% endset %}
        CASE
            {% if sample.weight %}
            WHEN gappy AND s.n IS NOT NULL THEN s.spearman
            {% endif %}
            WHEN gappy THEN {{ 'r.spearman' if reranks else 'NULL' }}
            ELSE {{ sqlmetrics.spearman('m.n', uu, vv, uv) }}
        END AS spearman
        {% else %}
        s.spearman
        {% endif %}
    FROM {{ name }}_matrix AS m
    LEFT JOIN {{ name }}_single AS s ON {{ sqlmetrics.same_keys(keys, 'm', 's') }}
    {% if spearman %}
    LEFT JOIN {{ name }}_ranks AS k ON {{ sqlmetrics.same_keys(groups, 'm', 'k') }}
    {% endif %}
    {% if reranks %}
    LEFT JOIN {{ name }}_reranked AS r ON {{ sqlmetrics.same_keys(keys, 'm', 'r') }}
    {% endif %}
),
{% endmacro %}


{# For a select list: the lists n, x, xx and, under weights, n_q, with each feature's sums over its values d1... #}
{% macro feature_totals(sample, positions) -%}
    {% set mass = 'sm_weight * ' if sample.weight else '' -%}
        ARRAY[
            {% for i in positions %}
            {% if sample.weight %}
            sum(CASE WHEN d{{ i }} IS NOT NULL THEN sm_weight END){{ ',' if not loop.last }}
            {% else %}
            {% set count %}count(d{{ i }}){% endset %}
            {{ sqlmetrics.double(count) }}{{ ',' if not loop.last }}
            {% endif %}
            {% endfor %}
        ] AS n,
        ARRAY[{% for i in positions %}sum({{ mass }}d{{ i }}){{ ', ' if not loop.last }}{% endfor %}] AS x,
        ARRAY[{% for i in positions %}sum({{ mass }}d{{ i }} * d{{ i }}){{ ', ' if not loop.last }}{% endfor %}] AS xx
    {%- if sample.weight %},
        ARRAY[
            {% for i in positions %}
            sum(CASE WHEN d{{ i }} IS NOT NULL THEN {{ mass if not sample.counts }}sm_weight END)
            {{- ',' if not loop.last }}
            {% endfor %}
        ] AS n_q
    {%- endif %}
{%- endmacro %}


{# The upper triangle of the sums of products of the columns <prefix>1..., as one list. #}
{% macro product_sums(sample, positions, prefix) -%}
    {% set mass = 'sm_weight * ' if sample.weight else '' -%}
        ARRAY[
            {% for i in positions %}
            {{ '' }}{% for j in range(i, (positions | length) + 1) -%}
                sum({{ mass }}{{ prefix }}{{ i }} * {{ prefix }}{{ j }}){{ ', ' if not loop.last }}
            {%- endfor %}{{ ',' if not loop.last }}
            {% endfor %}
        ]
{%- endmacro %}


{# Where product_sums() has the product of the features i and j, of which j is not the lower. #}
{% macro product_at(positions, i, j) -%}
    CAST(({{ i }} - 1) * ({{ 2 * positions | length }} - {{ i }}) / 2 + {{ j }} AS INTEGER)
{%- endmacro %}
