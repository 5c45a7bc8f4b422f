from tf_curiosity.machine import start_tensorflow

# Before any test uses TensorFlow, so that tests run with the threads that training has.
start_tensorflow()


def pytest_terminal_summary(terminalreporter):
    errors = {}
    for report in terminalreporter.getreports("passed"):
        for name, value in report.user_properties:
            if name == "parity":
                errors.setdefault(value[0], []).append(value[1])
    for system, shares in errors.items():
        terminalreporter.write_line(
            f"{system}: {len(shares)} cases agree; the worst error is {max(shares):.1%} of its "
            "tolerance"
        )
