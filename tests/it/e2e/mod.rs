//! The real harness programs against a scripted model. `scripts/e2e` installs them and runs these.

mod agents;
mod borrowed;
mod mcp;
mod parallel;
mod picture;
mod reach;
mod review;
mod run;
mod story;
mod undo;

/// One test for each play under each harness.
macro_rules! under {
    ($($module:ident = $agent:ident),+; $plays:tt) => { $(under!(@one $module $agent $plays);)+ };
    (@one $module:ident $agent:ident [$($file:ident::$play:ident),+ $(,)?]) => {
        mod $module {$(
            #[test]
            #[ignore = "needs the real harnesses: run scripts/e2e"]
            fn $play() {
                super::$file::$play(super::agents::Agent::$agent);
            }
        )+}
    };
}

under!(claude = Claude, codex = Codex; [
    story::with_worktrees,
    story::without_worktrees,
    story::a_one_line_fix_costs_one_call,
    story::done_lands_from_inside_the_worktree,
    story::reading_stops_freely,
    story::the_gate_lets_go,
    reach::a_false_claim_is_sent_back, reach::in_user_scope,
    reach::in_a_subfolder_and_in_linked_worktrees,
    reach::under_its_sandbox,
    reach::the_goal_comes_back,
]);
under!(gemini = Gemini, opencode = Opencode; [reach::a_command_a_write_and_the_gate, reach::a_false_claim_is_sent_back, reach::in_user_scope]);
under!(copilot = Copilot, copilot_patching = CopilotWithPatches; [
    borrowed::installed_for_itself,
    borrowed::installed_for_claude_code,
    borrowed::installed_for_both,
]);
under!(copilot_sessions = Copilot; [
    borrowed::subagents_work_for_their_session,
    borrowed::only_a_whole_command_is_pre_authorised,
    reach::in_user_scope,
]);
under!(claude_twice = Claude, codex_twice = Codex, gemini_twice = Gemini, opencode_twice = Opencode, copilot_twice = Copilot; [
    reach::in_both_scopes,
]);
under!(claude_reviews = Claude, codex_reviews = Codex, gemini_reviews = Gemini, opencode_reviews = Opencode, copilot_reviews = Copilot; [
    review::a_pass,
    review::a_refuted_pass,
    review::a_reviewer_cannot_write,
    review::a_401,
    review::a_429,
]);
under!(claude_undoes = Claude, codex_undoes = Codex, gemini_undoes = Gemini, opencode_undoes = Opencode; [
    undo::a_person_brings_back_what_a_script_deleted,
    undo::the_agent_undoes_its_own_step,
]);
under!(claude_mcp = Claude, codex_mcp = Codex, gemini_mcp = Gemini, opencode_mcp = Opencode, copilot_mcp = Copilot; [
    mcp::a_servers_tools_are_judged_and_undone,
]);
under!(claude_assays = Claude, codex_assays = Codex; [review::an_assay_worker]);
under!(claude_runs = Claude, codex_runs = Codex; [run::a_goal_lands, run::an_agent_starts_a_run]);
under!(codex_workers = Codex; [run::only_approved_hooks_run_beside_ours]);
under!(claude_settings = Claude; [reach::under_its_sandbox_with_tracked_personal_settings]);
