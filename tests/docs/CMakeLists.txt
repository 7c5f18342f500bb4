# The docs' links, the tutorial, and the tables that the code prints.
file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  add_pytest(docs ${file})
endforeach()
