"""A cohort of births: joined from its tables, and selected for learning."""
