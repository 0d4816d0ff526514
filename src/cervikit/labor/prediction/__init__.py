"""What is said about each exam: its row, the time rules, the monitor and the chart."""
