# libeinloom_tapp.
