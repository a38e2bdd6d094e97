# Runs each request, a line of JSON [code, mark], and then writes the mark and + or -.
def serve():
    import ast, json, linecache, os, sys, traceback

    requests = os.fdopen(os.dup(0), encoding="utf-8")
    replies = os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    scope = sys.modules["__main__"].__dict__
    del scope["serve"]

    for number, request in enumerate(requests, 1):
        code, mark = json.loads(request)
        name = "<call %d>" % number
        linecache.cache[name] = (len(code), None, code.splitlines(True), name)
        try:
            tree = compile(code, name, "exec", ast.PyCF_ONLY_AST)
            last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
            exec(compile(tree, name, "exec"), scope)
            if last:
                sys.displayhook(eval(compile(ast.Expression(last.value), name, "eval"), scope))
            mark += "+"
        except Exception as error:
            traceback.print_exception(type(error), error, error.__traceback__.tb_next)
            mark += "-"
        os.write(replies, mark.encode())


serve()
