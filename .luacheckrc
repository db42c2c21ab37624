std = "lua54"
max_line_length = 100
self = false
exclude_files = { "build*/", ".tools/" }

files["spec"] = { std = "+busted" }
-- Editor definitions declare functions without bodies, and quote the reference at length.
files["types"] = { unused = false, max_line_length = false }
