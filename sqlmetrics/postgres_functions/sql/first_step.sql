-- The column that an argument names: its name as SQL, the macros' word for its type, and the type under any domain.
-- A name that differs only in case or outer spaces will do, if there is just one such.
CREATE OR REPLACE FUNCTION sqlmetrics._column(
    relation regclass, argument text, name text, OUT sql text, OUT type text, OUT declared regtype
)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $function$
DECLARE
    alike bigint;
BEGIN
    SELECT quote_ident(attname), atttypid, CASE WHEN attname = name THEN 1 ELSE count(*) OVER () END
    INTO sql, declared, alike
    FROM pg_attribute
    WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped
        AND lower(trim(attname)) = lower(trim(name COLLATE "C"))
    ORDER BY 3;
    IF alike IS DISTINCT FROM 1 THEN
        PERFORM sqlmetrics._refuse(format(
            '%s has no column "%s", which %s names. For an expression, make a view. Columns include: %s.',
            relation, name, argument, array_to_string(ARRAY(
                SELECT attname
                FROM pg_attribute
                WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped
                ORDER BY lower(left(attname, 2)) <> lower(left(name COLLATE "C", 2)), attnum
                LIMIT 20
            ), ', ')
        ));
    END IF;
    WHILE (SELECT typtype = 'd' FROM pg_type WHERE oid = declared) LOOP
        declared := (SELECT typbasetype FROM pg_type WHERE oid = declared);
    END LOOP;
    type := sqlmetrics._type_word(declared);
END
$function$;

-- The same for a column that must hold numbers
CREATE OR REPLACE FUNCTION sqlmetrics._number(
    relation regclass, argument text, name text, OUT sql text, OUT type text
)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $function$
DECLARE
    declared regtype;
BEGIN
    SELECT * INTO sql, type, declared FROM sqlmetrics._column(relation, argument, name);
    IF type NOT IN ('whole', 'decimal', 'float', 'float32') THEN
        PERFORM sqlmetrics._refuse(format(
            '%s "%s" is %s, not a number. Choose a numeric column, or cast it in a view.', argument, name, declared
        ));
    END IF;
END
$function$;

-- A table's name, which means the same under any search_path
CREATE OR REPLACE FUNCTION sqlmetrics._table(relation regclass) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $function$
SELECT format('%s.%I', CAST(relnamespace AS regnamespace), relname) FROM pg_class WHERE oid = relation
$function$;

-- What follows FROM in a first step. To a filter, NaN is missing, as it is to every metric.
-- `used` are the further columns that the step reads, as SQL: the caller may have no right to any other.
CREATE OR REPLACE FUNCTION sqlmetrics._filtered(relation regclass, filter text, used text[]) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $function$
DECLARE
    rows text := sqlmetrics._table(relation);
    listed text;
BEGIN
    IF coalesce(filter, '') = '' THEN
        RETURN rows;
    END IF;
    SELECT string_agg(
        CASE WHEN has_nan
            THEN format('CASE WHEN %s THEN %s END AS %2$s', sqlmetrics._piece(ARRAY['has_number', type], '{}', sql), sql)
            ELSE sql
        END, ', '
    )
    INTO listed
    FROM (
        SELECT found.*, is_mentioned AND type IN ('decimal', 'float', 'float32') AS has_nan
        FROM pg_attribute,
            LATERAL (
                SELECT filter ~* format(
                    '(?<!\w)%s(?!\w)', regexp_replace(replace(attname, '"', '""'), '[\\^$.|?*+(){}[\]]', '\\\&', 'g')
                )
            ) AS mention (is_mentioned),
            sqlmetrics._column(relation, 'where', attname) AS found
        WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped
            AND (is_mentioned OR quote_ident(attname) = ANY (used))
    ) AS needed
    HAVING bool_or(has_nan);
    IF listed IS NOT NULL THEN
        rows := format('(SELECT %s FROM %s) AS %I', listed, rows, (SELECT relname FROM pg_class WHERE oid = relation));
    END IF;
    RETURN format(E'%s WHERE (%s\n)', rows, filter);
END
$function$;

-- The holes for a list of codes, such as bad: their text, and the numbers that they mean in a column of this type.
-- NaN equals no value. It stands for a word, and for a number that is too long to tell from another in text.
CREATE OR REPLACE FUNCTION sqlmetrics._codes(given jsonb, argument text, type text) RETURNS jsonb
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $function$
DECLARE
    texts jsonb;
    numbers jsonb;
BEGIN
    EXECUTE format(
        $$SELECT jsonb_agg(%s), jsonb_agg(coalesce(CASE WHEN NOT ($2 AND code ~ '^[^.]*[0-9]{16}') THEN %s END, 'NaN'))
        FROM unnest($1) AS code$$,
        sqlmetrics._piece(ARRAY['code_text', type], given, 'code'),
        sqlmetrics._piece(ARRAY['code_number', type], given, 'code')
    )
    INTO texts, numbers
    USING sqlmetrics._list(given, argument), type IN ('text', 'other');
    RETURN jsonb_build_object(argument, texts, argument || '.numbers', numbers);
END
$function$;

-- The columns of a group as SQL, with their types. `period` is cut as `every` says
CREATE OR REPLACE FUNCTION sqlmetrics._keys(relation regclass, given jsonb, argument text)
RETURNS TABLE (sql text, used text, declared regtype)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $function$
SELECT
    CASE
        WHEN is_cut THEN sqlmetrics._piece(
            ARRAY['period', given ->> 'every', CASE WHEN given ->> 'time_zone' IS NOT NULL THEN 'time_zone' END, type],
            given, found.sql
        )
        -- Equal numbers must also be equal as text
        ELSE format(
            CASE WHEN type = 'decimal' THEN 'trim_scale(%s)' WHEN type LIKE 'float%' THEN '(%s + real ''0'')' ELSE '%s' END,
            sqlmetrics._piece(ARRAY['key', type], given, found.sql)
        )
    END,
    found.sql,
    CASE WHEN is_cut THEN 'date' ELSE found.declared END
FROM unnest(sqlmetrics._list(given, argument)) WITH ORDINALITY AS named (name, place),
    sqlmetrics._column(relation, argument, name) AS found,
    LATERAL (SELECT argument = 'period' AND given ->> 'every' IS NOT NULL) AS cut (is_cut)
ORDER BY place
$function$;

-- The first step over the source or the reference (`side`), which has the columns of the `held` arguments as
-- sm_given_<argument>. A call of several features has one for each, named by `given`.
--   words      what its columns' types add to the name of the variant
--   keys       its groups as one text[], in SQL on the result of that variant
--   key_types  the type of each
--   guard      a query to run first, if the label is not passed on as it is. It gives the bad, good and other
--              values, which are $1, $2 and $3 to the step
CREATE OR REPLACE FUNCTION sqlmetrics._first_step(
    side text, given jsonb, held text[],
    OUT step text, OUT words text[], OUT keys text, OUT key_types regtype[], OUT guard text
)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $function$
DECLARE
    relation regclass := CAST(coalesce(given ->> side, given ->> 'source') AS oid);
    filter text := given ->> CASE side WHEN 'source' THEN 'where' ELSE side || '_where' END;
    -- Functions of features take the period as their last group
    with_period boolean := given ? 'features' AND 'period' = ANY (held);
    argument text;
    found record;
    codes text[];
    value text;
    listed text[];
    used text[];
BEGIN
    keys := 'CAST(ARRAY[] AS text[])';
    FOREACH argument IN ARRAY '{within,by,period}'::text[] LOOP
        CONTINUE WHEN argument <> ALL (held) OR (argument = 'period' AND with_period);
        SELECT array_agg(k.sql) AS sql, array_agg(k.used) AS used, array_agg(k.declared) AS declared INTO found
        FROM (
            SELECT * FROM sqlmetrics._keys(relation, given, argument)
            UNION ALL
            SELECT * FROM sqlmetrics._keys(relation, given, 'period') WHERE argument = 'by' AND with_period
        ) AS k;
        CONTINUE WHEN found.sql IS NULL;
        value := CASE cardinality(found.sql)
            WHEN 1 THEN found.sql[1]
            ELSE format('ARRAY[CAST(%s AS text)] COLLATE "C"', array_to_string(found.sql, ' AS text), CAST('))
        END;
        listed := listed || format('%s AS sm_given_%s', value, argument);
        used := used || found.used;
        CONTINUE WHEN argument = 'period';
        keys := keys || format(
            CASE cardinality(found.sql) WHEN 1 THEN ' || CAST(sm_given_%s AS text)' ELSE ' || sm_given_%s' END, argument
        );
        key_types := key_types || found.declared;
    END LOOP;

    FOREACH argument IN ARRAY '{score,weight,label,grade,features}'::text[] LOOP
        CONTINUE WHEN argument <> ALL (held) OR given ->> argument IS NULL;
        IF argument IN ('score', 'weight') THEN
            SELECT *, NULL AS declared INTO found FROM sqlmetrics._number(relation, argument, given ->> argument);
        ELSE
            SELECT * INTO found FROM sqlmetrics._column(relation, argument, given ->> argument);
        END IF;
        value := found.sql;
        CASE argument
        WHEN 'score' THEN
            words := words || ('score:' || found.type);
            IF sqlmetrics._list(given, 'special') <> '{}' THEN
                value := format('CASE WHEN %s THEN %s END', sqlmetrics._piece(
                    ARRAY['has_score', found.type], sqlmetrics._codes(given, 'special', found.type), value
                ), value);
            END IF;
        WHEN 'label' THEN
            codes := ARRAY(SELECT name FROM unnest('{bad,good}'::text[]) AS name WHERE sqlmetrics._list(given, name) <> '{}');
            FOR i IN 1 .. cardinality(codes) LOOP
                given := given || sqlmetrics._codes(given, codes[i], found.type);
            END LOOP;
            IF found.type IN ('text', 'other') THEN
                value := format('CAST(%s AS text)', value);
            END IF;
            IF codes <> '{}' OR found.type NOT IN ('whole', 'boolean') THEN
                guard := format(
                    'WITH sm_given_source AS (SELECT DISTINCT %s AS sm_given_label FROM %s)
                    SELECT * FROM (%s) AS sm_rendered',
                    value, sqlmetrics._filtered(relation, filter, ARRAY[found.sql]),
                    sqlmetrics._piece(ARRAY['label_check'] || codes || found.type, given)
                );
            END IF;
            IF found.type IN ('text', 'other') THEN
                -- Text is slow to match, so that is left for a spelling that the guard did not see
                value := format(
                    'CASE WHEN %s = ANY ($1) THEN 1 WHEN %1$s = ANY ($2) THEN 0 WHEN %1$s <> ALL ($3) THEN %s END',
                    value, sqlmetrics._piece(ARRAY['is_bad'] || codes || found.type, given, value)
                );
            ELSIF codes <> '{}' OR found.type <> 'whole' THEN
                value := sqlmetrics._piece(ARRAY['is_bad'] || codes || found.type, given, value);
            END IF;
        WHEN 'grade' THEN
            words := words || CASE
                WHEN found.type IN ('whole', 'decimal', 'float', 'float32') THEN 'grade:float' ELSE 'grade:text'
            END;
        WHEN 'features' THEN
            codes := ARRAY[CASE
                WHEN given ->> argument = ANY (sqlmetrics._list(given, 'categorical')) THEN 'categorical' ELSE argument
            END];
            words := words || sqlmetrics._piece(codes || ARRAY['word', found.type], given);
            value := sqlmetrics._piece(codes || ARRAY['value', found.type], given, value);
        ELSE
        END CASE;
        listed := listed || format('%s AS sm_given_%s', value, argument);
        used := used || found.sql;
    END LOOP;

    step := format(
        'sm_given_%s AS NOT MATERIALIZED (SELECT %s FROM %s)',
        side, array_to_string(listed, ', '), sqlmetrics._filtered(relation, filter, used)
    );
END
$function$;

-- The first step over a stored binning. One of format 1 has no types and no expressions
CREATE OR REPLACE FUNCTION sqlmetrics._binning_step(binning regclass) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $function$
DECLARE
    stored jsonb := (
        SELECT jsonb_object_agg(lower(trim(attname)), attname ORDER BY attname = lower(trim(attname)))
        FROM pg_attribute
        WHERE attrelid = binning AND attnum > 0 AND NOT attisdropped
    );
    name text;
    listed text[];
BEGIN
    FOREACH name IN ARRAY '{feature,bin,kind,lower,upper,value,type,expression}'::text[] LOOP
        IF name IN ('type', 'expression') AND NOT stored ?& '{type,expression}' THEN
            listed := listed || format('NULL AS %I', name);
        ELSIF stored ? name THEN
            listed := listed || format('%I AS %I', stored ->> name, name);
        ELSE
            PERFORM sqlmetrics._refuse(
                format('the binning has no column "%s". Give a table made by fit_bins or woe.', name)
            );
        END IF;
    END LOOP;
    RETURN format(
        'sm_given_binning AS (SELECT %s FROM %s)', array_to_string(listed, ', '), sqlmetrics._table(binning)
    );
END
$function$;
