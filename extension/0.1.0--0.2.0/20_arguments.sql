-- The arguments that released routines gain. Each goes last and has a default. A new option of a
-- load is added to of_loads, to the view loads, and to the lists
-- behind load::option_names().
--
-- No command adds an argument, and a routine that is dropped and made anew loses its grants and its
-- comment, and cannot be dropped at all while a view or a BEGIN ATOMIC body calls it. So the
-- routine's own row in pg_proc takes over the arguments of a model. Stored calls hold only the
-- arguments that were written, and get the defaults when they are planned.
DO $$
DECLARE
    routine regproc;
    added text;
    of_loads CONSTANT text := 'open_end timestamptz DEFAULT NULL, assume_immutable text[] DEFAULT NULL,
        frozen_where text DEFAULT NULL, bind text DEFAULT NULL, target_lag interval DEFAULT NULL,
        on_commit boolean DEFAULT NULL';
BEGIN
    FOR routine, added IN VALUES
        ('incremental_load.merge', 'open_end timestamptz DEFAULT NULL'),
        ('incremental_load.diff', 'open_end timestamptz DEFAULT NULL'),
        ('incremental_load.create_load',
         of_loads || ', replace boolean DEFAULT false, settings jsonb DEFAULT NULL'),
        ('incremental_load.alter_load', of_loads),
        ('incremental_load.run', 'thaw boolean DEFAULT false'),
        ('incremental_load.run_all', 'workers integer DEFAULT 1'),
        ('incremental_load.drop_load', 'if_exists boolean DEFAULT false')
    LOOP
        EXECUTE (SELECT format(
                     'CREATE FUNCTION incremental_load.model(%s, %s) RETURNS %s LANGUAGE c AS %L, %L',
                     pg_get_function_arguments(oid), added,
                     coalesce(pg_get_function_result(oid), 'void'), probin, prosrc)
                 FROM pg_proc WHERE oid = routine);
        UPDATE pg_proc
        SET (pronargs, pronargdefaults, proargtypes, proallargtypes, proargmodes, proargnames,
             proargdefaults)
            = (SELECT pronargs, pronargdefaults, proargtypes, proallargtypes, proargmodes,
                      proargnames, proargdefaults
               FROM pg_proc WHERE oid = to_regproc('incremental_load.model'))
        WHERE oid = routine;
        ALTER EXTENSION incremental_load DROP FUNCTION incremental_load.model;
        DROP FUNCTION incremental_load.model;
    END LOOP;
END $$;
