{# Gives the table the model's columns. A load by itself would keep a column that its query has
   lost, and refuse a type that may not hold the stored values. #}

{# Whether the relation is kept. --full-refresh starts anew only where that loses nothing. #}
{% macro table_stays(existing, options) %}
  {% if not existing or not existing.is_table %}
    {{ return(false) }}
  {% endif %}
  {% set holds_more_than_query = options.get('frozen_where') or options.get('keep_columns')
      or options.get('stamp_column') or options.get('version_column')
      or options.get('watermark_column') or options.get('window_column')
      or incremental_load.option_word(options, 'history') not in ['', 'none']
      or incremental_load.option_word(options, 'on_missing') not in ['', 'delete']
      or incremental_load.option_word(options, 'on_change') not in ['', 'update'] %}
  {% if not should_full_refresh() or holds_more_than_query %}
    {{ return(true) }}
  {% endif %}
  {% set is_changed = incremental_load.column_differences(existing, options)
      | rejectattr('change', 'equalto', 'none') | list %}
  {{ return(not is_changed and not config.get('contract').enforced) }}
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


{# A row for each column of the table or the model: name, quoted, type, and change, which is
   new, new_for_option, retyped, moved, extra or none. #}
{% macro column_differences(relation, options) %}
  {% set of_options = incremental_load.option_columns(options) %}
  {% do run_query('create temporary view incremental_load_model as\n' ~ sql) %}
  {% set rows = run_query(incremental_load.column_differences_sql(relation, of_options)) %}
  {% do run_query('drop view pg_temp.incremental_load_model') %}
  {{ return(rows.rows | list) }}
{% endmacro %}


{% macro column_differences_sql(relation, of_options) %}
  with columns as (
    select attrelid, attname::text as name, atttypid, format_type(atttypid, atttypmod) as type,
           row_number() over (partition by attrelid order by attnum) as place
    from pg_catalog.pg_attribute
    where attrelid in ({{ incremental_load.name_literal(relation) }}::regclass,
                       'pg_temp.incremental_load_model'::regclass)
      and attnum > 0 and not attisdropped
  ),
  stored as (select * from columns where attrelid <> 'pg_temp.incremental_load_model'::regclass),
  wanted as (
    select name, atttypid, type, place
    from columns where attrelid = 'pg_temp.incremental_load_model'::regclass
    union all
    select coalesce((select name from stored where lower(name) = lower(key) limit 1), key),
           null, value, null
    from jsonb_each_text({{ incremental_load.literal(of_options) }})
  )
  select name, quote_ident(name) as quoted, wanted.type,
         case when wanted.name is null then 'extra'
              when wanted.place is null
                then case when stored.name is null then 'new_for_option' else 'none' end
              when stored.name is null then 'new'
              {# A contract's lengths and precisions are its own. #}
              {% set compared = 'atttypid' if config.get('contract').enforced else 'type' %}
              when stored.{{ compared }} <> wanted.{{ compared }} then 'retyped'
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


{% macro add_and_retype_columns(relation, differences) %}
  {% set changes = [] %}
  {% for column in differences %}
    {% if column.change == 'new_for_option' %}
      {% do changes.append('add column ' ~ column.quoted ~ ' ' ~ column.type) %}
    {% elif column.change == 'retyped' %}
      {% do incremental_load.drop_views_on(relation, column.name) %}
      {% do changes.append('alter column ' ~ column.quoted ~ ' type ' ~ column.type
          ~ ' using ' ~ column.quoted ~ '::' ~ column.type) %}
    {% endif %}
  {% endfor %}
  {% if changes %}
    {% do run_query('alter table ' ~ relation ~ ' ' ~ changes | join(', ')) %}
  {% endif %}
{% endmacro %}


{# Earlier versions in the table still have their values of such a column. #}
{% macro drop_extra_columns(relation, differences, options) %}
  {% if config.get('on_schema_change') != 'append_new_columns'
        and incremental_load.option_word(options, 'history') not in ['scd2', 'satellite'] %}
    {% for column in differences if column.change == 'extra' %}
      {% do incremental_load.drop_views_on(relation, column.name) %}
      {% do run_query('alter table ' ~ relation ~ ' drop column ' ~ column.quoted) %}
    {% endfor %}
  {% endif %}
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


{# Another materialization renames the table before it drops it, and the history table follows. #}
{% macro take_back_history(relation, options) %}
  {% if incremental_load.option_word(options, 'history') == 'table' %}
    {% set name = relation.identifier ~ '_history' %}
    {% set backup = make_backup_relation(relation, 'table').identifier ~ '_history' %}
    {% set left_behind = adapter.get_relation(relation.database, relation.schema, backup) %}
    {% if left_behind and not adapter.get_relation(relation.database, relation.schema, name) %}
      {% do adapter.rename_relation(left_behind, relation.incorporate(path={'identifier': name})) %}
    {% endif %}
  {% endif %}
{% endmacro %}
