"use strict";
const refuse = (text) => Object.assign(byId("refusal"), { textContent: text, hidden: false });
const WRONG = "That is not the token. Check it, and try again.";

byId("form").onsubmit = async (event) => {
  event.preventDefault();
  const typed = byId("token").value, inAddress = typed.match(/^\s*https?:.*[?&]token=(\S+)/);
  try {
    // The answer to the right token sets the cookie.
    const response = await fetch(`?token=${inAddress ? inAddress[1] : encodeURIComponent(typed)}`, { method: "HEAD" });
    if (response.status === 401) refuse(WRONG);
    else location.reload();
  } catch {
    refuse("There is no connection. Check that the command is still running.");
  }
};

if (new URLSearchParams(location.search).has("token")) refuse("The token in this address is wrong, or from an earlier start.");
history.replaceState(null, "", location.pathname + location.hash);
