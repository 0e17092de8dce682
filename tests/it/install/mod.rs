mod choices;
mod doctor;
mod files;
mod formatters;
mod identity;
mod profiles;
mod takeover;
mod user_scope;
