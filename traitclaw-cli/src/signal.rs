//! Requests to stop, from the keyboard or another program.

use traitclaw::CancellationToken;

use crate::error::Exit;

/// Waits for a request to terminate, which only Unix has.
pub(crate) async fn terminated() {
    #[cfg(unix)]
    if let Ok(mut signal) =
        tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())
    {
        signal.recv().await;
        return;
    }
    std::future::pending().await
}

/// Waits for Ctrl-C.
pub(crate) async fn interrupted() {
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}

/// Waits for either.
pub(crate) async fn stopped() {
    tokio::select! {
        () = interrupted() => {}
        () = terminated() => {}
    }
}

/// The first signal cancels this, for an end in good order. A second ends the process, which a
/// journal survives.
pub(crate) fn cancellation() -> CancellationToken {
    let token = CancellationToken::new();
    let cancellation = token.clone();
    tokio::spawn(async move {
        stopped().await;
        cancellation.cancel();
        stopped().await;
        std::process::exit(Exit::Resumable as i32);
    });
    token
}
