"""Human review: the gates that hold outputs, promotions and registrations."""
