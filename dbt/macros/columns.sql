{# Gives the table the model's columns. A load by itself would keep a column that its query has
   lost, and refuse a type that may not hold the stored values. #}

{# Whether a column that the model has lost stays. A history table has its own copy of old rows. #}
{% macro keeps_extra_columns(options) %}
  {% set of_rows = dict(options, stamp_column=none, keep_columns=none, version_column=none) %}
  {% if incremental_load.option_word(options, 'history') == 'table' %}
    {% do of_rows.pop('history') %}
  {% endif %}
  {{ return(config.get('on_schema_change') == 'append_new_columns'
      or incremental_load.accumulates(of_rows)) }}
{% endmacro %}


{# The columns that options fill: name and definition. #}
{% macro option_columns(options) %}
  {% set history = incremental_load.option_word(options, 'history') %}
  {% set since = 'timestamptz not null default now()' %}
  {% set standard = {
      'scd2': {'valid_from': since, 'valid_to': 'timestamptz'},
      'satellite': {'loaded_at': since, 'is_deleted': 'boolean not null default false'},
  }.get(history, {}) %}
  {% if incremental_load.option_word(options, 'on_missing') == 'mark' %}
    {% do standard.update({'deleted_at': 'timestamptz'}) %}
  {% endif %}
  {% set renamed = options.get('column_names', {}) %}
  {% set renamed = fromjson(renamed, {}) if renamed is string else renamed %}
  {% set columns = {} %}
  {% for name, definition in standard.items() %}
    {% do columns.update({renamed.get(name, name): definition}) %}
  {% endfor %}
  {% for option, type in [('stamp_column', 'timestamptz'), ('hash_column', 'bytea')]
      if option in options %}
    {% do columns.update({options[option]: type}) %}
  {% endfor %}
  {{ return(columns) }}
{% endmacro %}


{# A row for each column of the table or the model: name, quoted, type, and change, which is new,
   new_for_option, retyped, moved, extra or none. #}
{% macro column_differences(relation, options) %}
  {% do run_query('create temporary view incremental_load_model as\n' ~ sql) %}
  {% set rows = run_query(incremental_load.column_differences_sql(relation, options)) %}
  {% do run_query('drop view pg_temp.incremental_load_model') %}
  {{ return(rows.rows | list) }}
{% endmacro %}


{% macro column_differences_sql(relation, options) %}
  with columns as (
    select attrelid, attname::text as name, format_type(atttypid, atttypmod) as type,
           row_number() over (partition by attrelid order by attnum) as place
    from pg_catalog.pg_attribute
    where attrelid in ({{ incremental_load.name_literal(relation) }}::regclass,
                       'pg_temp.incremental_load_model'::regclass)
      and attnum > 0 and not attisdropped
  ),
  stored as (select * from columns where attrelid <> 'pg_temp.incremental_load_model'::regclass),
  wanted as (
    select name, type, place
    from columns where attrelid = 'pg_temp.incremental_load_model'::regclass
    union all
    select coalesce((select name from stored where lower(name) = lower(key) limit 1), key),
           value, null
    from jsonb_each_text({{ incremental_load.literal(incremental_load.option_columns(options)) }})
  )
  select name, quote_ident(name) as quoted, wanted.type,
         case when wanted.name is null
                then '{{ 'none' if incremental_load.keeps_extra_columns(options) else 'extra' }}'
              when wanted.place is null
                then case when stored.name is null then 'new_for_option' else 'none' end
              when stored.name is null then 'new'
              {% if not config.get('contract').enforced %}
              when stored.type <> wanted.type then 'retyped'
              {% endif %}
              when stored.place <> wanted.place then 'moved'
              else 'none' end as change
  from stored full join wanted using (name)
  order by wanted.place, name
{% endmacro %}


{% macro require_allowed(differences) %}
  {% set names = differences | selectattr('change', 'in', ['new', 'retyped', 'extra'])
      | map(attribute='name') | list %}
  {% if names and config.get('on_schema_change') == 'fail' and not should_full_refresh() %}
    {% do exceptions.raise_compiler_error('These columns differ between the model and its table: '
        ~ names | join(', ') ~ ". Run it with --full-refresh, or remove on_schema_change='fail'.") %}
  {% endif %}
{% endmacro %}


{% macro add_option_columns(relation, differences) %}
  {% for column in differences if column.change == 'new_for_option' %}
    {% do run_query('alter table ' ~ relation ~ ' add column ' ~ column.quoted ~ ' ' ~ column.type) %}
  {% endfor %}
{% endmacro %}


{% macro retype_columns(relation, differences, options) %}
  {% for column in differences if column.change == 'retyped' %}
    {% do incremental_load.drop_views_on(relation, column.name) %}
    {% if incremental_load.accumulates(options) %}
      {% if incremental_load.option_word(options, 'history') == 'table' %}
        {% do incremental_load.convert_column(incremental_load.history_of(relation), column) %}
      {% endif %}
      {% do incremental_load.convert_column(relation, column) %}
    {% else %}
      {# The run fills it again, and the old values may have no cast. #}
      {% do run_query('truncate ' ~ relation ~ '; alter table ' ~ relation ~ ' alter column '
          ~ column.quoted ~ ' type ' ~ column.type ~ ' using null') %}
    {% endif %}
  {% endfor %}
{% endmacro %}


{# Refuses unless each stored value survives the cast. The table or the column may be missing. #}
{% macro convert_column(relation, column) %}
  {% set body %}
    declare
      stored regclass := to_regclass({{ incremental_load.name_literal(relation) }});
      name text := {{ incremental_load.literal(column.name) }};
      new_type text := {{ incremental_load.literal(column.type) }};
      old_type text := (select format_type(atttypid, atttypmod) from pg_catalog.pg_attribute
                        where attrelid = stored and attname = name);
      loses boolean;
    begin
      if old_type is null then return; end if;
      begin
        execute format('select exists (select from %s where to_jsonb(%2$I::%3$s::%4$s) <> to_jsonb(%2$I))',
                       stored, name, new_type, old_type) into loses;
      exception when data_exception or cannot_coerce then
        loses := true;
      end;
      if loses then
        raise datatype_mismatch using
          message = format('column "%s" of %s has earlier values that do not fit type %s',
                           name, stored, new_type),
          hint = 'Give the column a new name in the model, or convert it with ALTER TABLE first.';
      end if;
      execute format('alter table %s alter column %2$I type %3$s using %2$I::%3$s',
                     stored, name, new_type);
    end
  {% endset %}
  {% do run_query('do ' ~ incremental_load.literal(body)) %}
{% endmacro %}


{% macro drop_extra_columns(relation, differences) %}
  {% for column in differences if column.change == 'extra' %}
    {% do incremental_load.drop_views_on(relation, column.name) %}
    {% do run_query('alter table ' ~ relation ~ ' drop column ' ~ column.quoted) %}
  {% endfor %}
{% endmacro %}


{# As a rebuilt table would. It goes through the adapter, whose cache must know that they are gone. #}
{% macro drop_views_on(relation, column_name) %}
  {% set views_sql %}
    select distinct nspname, relname, relkind::text
    from pg_catalog.pg_attribute
    join pg_catalog.pg_depend on refclassid = 'pg_class'::regclass and classid = 'pg_rewrite'::regclass
                             and (refobjid, refobjsubid) = (attrelid, attnum)
    join pg_catalog.pg_rewrite r on r.oid = objid
    join pg_catalog.pg_class c on c.oid = ev_class and relkind in ('v', 'm')
    join pg_catalog.pg_namespace n on n.oid = relnamespace and nspname <> 'incremental_load'
    where attrelid = {{ incremental_load.name_literal(relation) }}::regclass
      and attname = {{ incremental_load.literal(column_name) }}
  {% endset %}
  {% for view in run_query(views_sql) %}
    {% do adapter.drop_relation(api.Relation.create(relation.database, view.nspname, view.relname,
        'view' if view.relkind == 'v' else 'materialized_view')) %}
  {% endfor %}
{% endmacro %}
