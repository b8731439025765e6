"""The login page, which needs no script and no other file."""

from html import escape
from string import Template

from starlette.responses import HTMLResponse

PAGE = Template("""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>Sign in to pomarium</title>
<style>
  body {font: 1rem system-ui, sans-serif; background: #fcfcf8; color: #22291f}
  form {display: grid; gap: 1rem; max-width: 20rem; margin: 15vh auto; padding: 0 1rem}
  h1, p {margin: 0}
  p {color: #b3261e}
  label {display: grid; gap: .3rem}
  input, button {font: inherit; padding: .6rem; border: 1px solid #b9c0ae; border-radius: .5rem}
  button {background: #2f6b3c; color: white; cursor: pointer}
</style>
<form method="post">
  <h1>pomarium</h1>
  <p role="alert">$told</p>
  <label>Name <input name="name" value="$name" autocomplete="username" autocapitalize="none" required autofocus></label>
  <label>Password <input name="password" type="password" autocomplete="current-password" required></label>
  <button>Sign in</button>
</form>
</html>
""")


def login_page(told: str = "", name: str = "", status: int = 200) -> HTMLResponse:
    return HTMLResponse(PAGE.substitute(told=escape(told), name=escape(name)), status)
