"""Having a chat model write a data set of implicit stereotypes (Ma et al. 2023, section 3)."""
