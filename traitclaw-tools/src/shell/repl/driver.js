// Runs each request, a line of JSON [code, mark], and then writes the mark and + or -.
(async () => {
  const session = new (require("inspector").Session)();
  session.connect();
  const post = require("util").promisify(session.post.bind(session));
  const write = process.stdout.write.bind(process.stdout);
  process.on("uncaughtException", (error) => console.error(error));

  async function show({ objectId, description, type, value }) {
    if (objectId) {
      const functionDeclaration = "function (value) { console.log(value) }";
      await post("Runtime.callFunctionOn", { objectId, functionDeclaration, arguments: [{ objectId }] });
    } else if (type !== "undefined") {
      console.log(description ?? require("util").inspect(value));
    }
  }

  for await (const request of require("readline").createInterface({ input: process.stdin })) {
    const [expression, mark] = JSON.parse(request);
    // The inspector's REPL mode allows `await` at the top, and declaring a name again.
    const call = { expression, replMode: true, awaitPromise: true, objectGroup: "call" };
    const { result, exceptionDetails } = await post("Runtime.evaluate", call);
    await show(exceptionDetails?.exception ?? result);
    await post("Runtime.releaseObjectGroup", { objectGroup: "call" });
    await new Promise(setImmediate);
    write(mark + (exceptionDetails ? "-" : "+"));
  }
})();
