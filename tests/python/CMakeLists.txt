# The Python package, and through it the reports and the input limits.
file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  add_pytest(python ${file})
endforeach()
