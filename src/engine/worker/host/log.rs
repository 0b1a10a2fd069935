//! What workers write to their real stderr: panics and aborts. It is for the host's log only.

use std::io::{ErrorKind, Read};
use std::time::{Duration, Instant};

const BYTES_PER_PERIOD: usize = 64 * 1024;
const PERIOD: Duration = Duration::from_secs(60);

/// Reads to the end, so that no writer ever blocks, and passes a bounded part to `log`.
pub(super) fn drain(mut stderr: impl Read, mut log: impl FnMut(&str)) {
    let mut chunk = [0; 4096];
    let (mut period_start, mut allowance) = (Instant::now(), BYTES_PER_PERIOD);
    loop {
        let len = match stderr.read(&mut chunk) {
            Ok(len @ 1..) => len,
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Ok(0) | Err(_) => return,
        };
        if period_start.elapsed() > PERIOD {
            (period_start, allowance) = (Instant::now(), BYTES_PER_PERIOD);
        }
        if allowance > 0 {
            let kept = len.min(allowance);
            allowance -= kept;
            String::from_utf8_lossy(&chunk[..kept]).lines().filter(|line| !line.is_empty()).for_each(&mut log);
            if allowance == 0 {
                log("(further output is dropped for up to a minute)");
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_read_to_its_end_and_logged_only_in_part() {
        let mut flood = std::io::repeat(b'x').take(10 << 20);
        let mut lines = Vec::new();
        drain(&mut flood, |line| lines.push(line.to_owned()));
        assert_eq!(flood.limit(), 0);
        assert!(lines.pop().unwrap().contains("dropped"));
        assert_eq!(lines.concat().len(), BYTES_PER_PERIOD);
    }
}
