"""The values of designs, exactly and by bounds, for each kind of model and measure."""
