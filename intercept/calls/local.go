package calls

import "slices"

func lifecycle() table {
	const initializing = "gp_initializing()"
	l := func(names, args string, rule Rule) table {
		return rows(Lifecycle, 0, names, args, rule)
	}
	world := Rule{Before: initializing, After: "gp_initialized(&c, 0)"}
	return slices.Concat(
		l("Init", "argc argv", world),
		l("Init_thread", "argc argv required provided", world),
		l("Session_init", "info errhandler session",
			Rule{Before: initializing, After: "gp_initialized(&c, $session)"}),
		l("Finalize", "", Rule{Before: "gp_about(&c, GP_COMM, gp_mpi.comm_world); gp_finalizing(&c, 0)", After: "gp_finalized(&c)"}),
		l("Session_finalize", "session", Rule{Before: "gp_finalizing(&c, $session)", After: "gp_finalized(&c)"}),
		l("Abort", "comm errorcode",
			Rule{Before: "uint32_t state = gp_aborting($errorcode)", After: "gp_abort_returned(&c, state)"}),
	)
}

// local lists the calls that involve no other rank. They are counted and timed.
func local() table {
	l := func(flags Flags, names string) table { return rows(Local, flags, names, "...", Rule{}) }
	const freed = "gp_type_freeing($handle)"
	return slices.Concat(
		rows(Local, 0, "Type_commit", "handle", Rule{Success: "gp_type_committed($handle)"}),
		rows(Local, 0, "Type_dup", "type handle", Rule{Success: "gp_type_committed($handle)"}),
		rows(Local, 0, "Type_free", "handle", Rule{Unrecorded: freed, Before: freed}),
		rows(Local, 0, "Group_free", "handle", Rule{Unrecorded: "gp_group_freeing()", Before: "gp_group_freeing()"}),
		rows(Local, 0, "Pcontrol", "level word name ...", Rule{After: "gp_pcontrol(&c, $level, $word, $name)"}),
		l(Large, `Type_contiguous Type_vector Type_indexed Type_create_hvector Type_create_hindexed
			Type_create_indexed_block Type_create_hindexed_block Type_create_struct Type_create_subarray
			Type_create_darray Type_create_resized Type_size Type_get_extent Type_get_true_extent
			Type_get_envelope Type_get_contents Get_count Get_elements Status_set_elements
			Pack Unpack Pack_size Pack_external Unpack_external Pack_external_size Op_create Reduce_local`),
		l(0, `Type_size_x Type_get_extent_x Type_get_true_extent_x Get_elements_x Status_set_elements_x
			Type_create_f90_integer Type_create_f90_real Type_create_f90_complex Type_match_size
			Type_get_name Type_set_name Type_get_attr Type_set_attr Type_delete_attr Get_address
			Op_free Op_commutative Status_set_cancelled Test_cancelled
			Group_size Group_rank Group_translate_ranks Group_compare Group_union Group_intersection
			Group_difference Group_incl Group_excl Group_range_incl Group_range_excl
			Comm_create_keyval Comm_free_keyval Type_create_keyval Type_free_keyval
			Win_create_keyval Win_free_keyval Keyval_create Keyval_free
			Info_create Info_dup Info_free Info_set Info_get Info_delete
			Info_get_nkeys Info_get_nthkey Info_get_valuelen
			Comm_create_errhandler Win_create_errhandler File_create_errhandler
			Errhandler_free Error_class Error_string Add_error_class Add_error_code Add_error_string
			Free_mem Get_processor_name Query_thread Is_thread_main`),
		l(0, "Address Type_extent Type_lb Type_ub Type_hvector Type_hindexed Type_struct Errhandler_create"),
		l(CPointer, "Alloc_mem"),
		l(0, `Info_create_env Info_get_string Get_hw_resource_info Type_get_value_index
			Remove_error_class Remove_error_code Remove_error_string
			Status_get_source Status_get_tag Status_get_error Status_set_source Status_set_tag Status_set_error
			Group_from_session_pset Session_get_num_psets Session_get_nth_pset Session_get_pset_info
			Session_get_info Session_set_info Session_create_errhandler Session_get_errhandler
			Session_set_errhandler Session_call_errhandler`),
	)
}

// Omission is a group of exported functions that is not wrapped.
type Omission struct {
	Pattern string // a regular expression for the whole name
	Reason  string
}

// Omissions lists everything that an MPI library exports and the table lacks.
func Omissions() []Omission {
	return []Omission{
		{`MPI_(Initialized|Finalized|Get_version|Get_library_version|Abi_.*)`,
			"Libraries look these up to learn whether MPI is present, and would find ours in a program without it."},
		{`MPI_(Wtime|Wtick|Aint_add|Aint_diff)`,
			"They read a clock or add two numbers, which costs less than timing it; often they are macros."},
		{`MPI_.*_(c2f|f2c|c2f08|f082c|f082f|f2f08|toint|fromint)`,
			"Handle conversions, made by language bindings around every call; often they are macros."},
		{`MPI_T_.*`, "The tool interface is used by other tools and communicates nothing."},
		{`MPIX_.*`, "Vendor extensions have no common signature. " +
			"Open MPI 4's persistent collectives are wrapped, under their standard names."},
	}
}
