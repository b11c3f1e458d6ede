"""Single attempts at an ODE step, by an explicit and by a stiff method. `steppers.ode` chooses and accepts them."""
