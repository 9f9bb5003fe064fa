# The functions of jq that jaq leaves out.
def _cell(f): if isstring then f elif . == null then "" elif isarray or isobject
  then error("\(tojson) cannot be a cell of a row") else tojson end;
def @csv: map(_cell("\"" + (split("\"") | join("\"\"")) + "\"")) | join(",");
def @tsv: map(_cell(gsub("\\\\"; "\\\\") | gsub("\t"; "\\t") | gsub("\n"; "\\n") | gsub("\r"; "\\r"))) | join("\t");
def IN(f): . as $item | any(f; . == $item);
def IN(items; f): any(items == f; .);
def INDEX(items; key): reduce items as $item ({}; .[$item | key | tostring] = $item);
def INDEX(key): INDEX(.[]; key);
def leaf_paths: paths(scalars);
